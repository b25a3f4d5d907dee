configure_file(
  input: 'openapi.h.in',
  output: 'openapi.h',
  configuration: {'DOCUMENT': import('fs').read('openapi.yaml')},
)

api_lib = static_library(
  'api',
  'call.cc',
  'file_routes.cc',
  'format.cc',
  'input.cc',
  'mcp.cc',
  'mcp_routes.cc',
  'mcp_stdio.cc',
  'problem.cc',
  'process_json.cc',
  'process_routes.cc',
  'router.cc',
  'sandbox_json.cc',
  'sandbox_routes.cc',
  'service.cc',
  'service_routes.cc',
  'tool_definitions.cc',
  'tool_routes.cc',
  'tools.cc',
  dependencies: [fleet_dep, http_dep],
)

api_dep = declare_dependency(link_with: api_lib, dependencies: [fleet_dep, http_dep])
