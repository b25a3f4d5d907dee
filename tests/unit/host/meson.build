test(
  'host',
  executable(
    'host_test',
    'heartbeat_test.cc',
    'process_test.cc',
    'real_network_test.cc',
    'tunnel_test.cc',
    dependencies: [host_dep, catch_dep],
  ),
)
