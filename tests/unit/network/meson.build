test(
  'network',
  executable(
    'network_test',
    'gateway_test.cc',
    'parsing_test.cc',
    'secrets_test.cc',
    'testbed.cc',
    'world.cc',
    dependencies: [network_dep, catch_dep],
  ),
  depends: network_helper,
  timeout: 300,
)
