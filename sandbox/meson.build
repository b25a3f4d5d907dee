subdir('guest')

sandbox_lib = static_library(
  'sandbox',
  'assets.cc',
  'shape.cc',
  dependencies: [base_dep],
)

sandbox_dep = declare_dependency(link_with: sandbox_lib, dependencies: base_dep)

subdir('fleet')
