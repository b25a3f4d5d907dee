test(
  'bench',
  executable(
    'bench_test',
    'host_costs_test.cc',
    'phases_test.cc',
    'report_test.cc',
    'run_test.cc',
    'statistics_test.cc',
    dependencies: [bench_dep, catch_dep],
  ),
  timeout: 120,
)
