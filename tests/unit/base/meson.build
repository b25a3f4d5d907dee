test(
  'base',
  executable(
    'base_test',
    'plumbing_test.cc',
    dependencies: [base_dep, catch_dep],
  ),
)
