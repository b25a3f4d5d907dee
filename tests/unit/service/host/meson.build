test(
  'service/host',
  executable(
    'host_test',
    'process_test.cc',
    dependencies: [host_dep, catch_dep],
  ),
)
