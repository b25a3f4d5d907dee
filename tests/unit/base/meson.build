test(
  'base',
  executable(
    'base_test',
    'layer_test.cc',
    'layered_memory_test.cc',
    'plumbing_test.cc',
    dependencies: [base_dep, catch_dep],
  ),
)
