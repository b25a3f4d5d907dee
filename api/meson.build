configure_file(
  input: 'openapi.h.in',
  output: 'openapi.h',
  configuration: {'DOCUMENT': import('fs').read('openapi.yaml')},
)

# What needs no sandbox is apart, so that its unit tests need not build one.
api_protocol_lib = static_library(
  'api_protocol',
  'format.cc',
  'input.cc',
  'mcp.cc',
  'mcp_stdio.cc',
  'preview_site.cc',
  'problem.cc',
  'process_json.cc',
  'router.cc',
  'tool_definitions.cc',
  dependencies: http_dep,
)
api_protocol_dep = declare_dependency(link_with: api_protocol_lib, dependencies: http_dep)

api_lib = static_library(
  'api',
  'call.cc',
  'file_routes.cc',
  'image_routes.cc',
  'key_routes.cc',
  'lifecycle_routes.cc',
  'mcp_routes.cc',
  'network_json.cc',
  'network_routes.cc',
  'port_routes.cc',
  'preview_proxy.cc',
  'process_routes.cc',
  'sandbox_json.cc',
  'sandbox_routes.cc',
  'secret_routes.cc',
  'service.cc',
  'service_routes.cc',
  'snapshot_routes.cc',
  'tool_routes.cc',
  'tools.cc',
  'usage_routes.cc',
  'volume_routes.cc',
  dependencies: [api_protocol_dep, fleet_dep],
)

api_dep = declare_dependency(link_with: api_lib, dependencies: [api_protocol_dep, fleet_dep])
