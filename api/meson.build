configure_file(
  input: 'openapi.h.in',
  output: 'openapi.h',
  configuration: {'DOCUMENT': import('fs').read('openapi.yaml')},
)

# What needs no sandbox is a library of its own, so that the fuzzer need not build the fleet.
api_protocol_lib = static_library(
  'api_protocol',
  'format.cc',
  'input.cc',
  'mcp/protocol.cc',
  'mcp/stdio.cc',
  'previews/site.cc',
  'problem.cc',
  'rest/process_json.cc',
  'router.cc',
  'tools/definitions.cc',
  dependencies: http_dep,
)
api_protocol_dep = declare_dependency(link_with: api_protocol_lib, dependencies: http_dep)

api_lib = static_library(
  'api',
  'call.cc',
  'call_limits.cc',
  'gate.cc',
  'mcp/routes.cc',
  'previews/proxy.cc',
  'rest/file_routes.cc',
  'rest/image_json.cc',
  'rest/image_routes.cc',
  'rest/key_routes.cc',
  'rest/lifecycle_routes.cc',
  'rest/network_json.cc',
  'rest/network_routes.cc',
  'rest/port_routes.cc',
  'rest/process_routes.cc',
  'rest/sandbox_json.cc',
  'rest/sandbox_routes.cc',
  'rest/secret_routes.cc',
  'rest/service_routes.cc',
  'rest/snapshot_routes.cc',
  'rest/tool_routes.cc',
  'rest/usage_routes.cc',
  'rest/volume_routes.cc',
  'service.cc',
  'tools/tools.cc',
  dependencies: [api_protocol_dep, fleet_dep],
)

api_dep = declare_dependency(link_with: api_lib, dependencies: [api_protocol_dep, fleet_dep])
