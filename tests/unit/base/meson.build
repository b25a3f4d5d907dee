test(
  'base',
  executable(
    'base_test',
    'child_test.cc',
    'fairness_test.cc',
    'locks_test.cc',
    'plumbing_test.cc',
    dependencies: [base_dep, catch_dep],
  ),
)
