c_api_lib = static_library(
  'c_api',
  'arguments.cc',
  'guest.cc',
  'home.cc',
  'objects.cc',
  'sandbox.cc',
  dependencies: base_dep,
)
