test(
  'http',
  executable(
    'http_test',
    'json_test.cc',
    'load_test.cc',
    'message_test.cc',
    'server_test.cc',
    'tcp_address_test.cc',
    'tls_test.cc',
    dependencies: [http_dep, catch_dep],
  ),
)
