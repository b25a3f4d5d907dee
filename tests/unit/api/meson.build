test(
  'api',
  executable('api_test', 'input_test.cc', 'mcp_test.cc', dependencies: [api_protocol_dep, catch_dep]),
)
