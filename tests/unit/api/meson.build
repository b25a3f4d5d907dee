test(
  'api',
  executable(
    'api_test',
    'call_limits_test.cc',
    'edit_test.cc',
    'images_test.cc',
    'input_test.cc',
    'mcp_test.cc',
    'routes_test.cc',
    dependencies: [api_dep, catch_dep],
  ),
)
