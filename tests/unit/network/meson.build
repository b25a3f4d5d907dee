test(
  'network',
  executable(
    'network_test',
    'gateway_test.cc',
    'masking_test.cc',
    'parsing_test.cc',
    'proxy_test.cc',
    'replies_test.cc',
    'secrets_test.cc',
    'stored_files_test.cc',
    'tenants_test.cc',
    'testbed.cc',
    'world.cc',
    dependencies: [network_dep, catch_dep],
  ),
  depends: network_helper,
  timeout: 300,
)
