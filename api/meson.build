configure_file(
  input: 'openapi.h.in',
  output: 'openapi.h',
  configuration: {'DOCUMENT': import('fs').read('openapi.yaml')},
)

configure_file(
  input: 'tools/definitions_text.h.in',
  output: 'definitions_text.h',
  configuration: {'DEFINITIONS': import('fs').read('tools/definitions.json')},
)

# What needs no sandbox is a library of its own, so that the fuzzer need not build the fleet.
api_protocol_lib = static_library(
  'api_protocol',
  'code/events.cc',
  'format.cc',
  'input.cc',
  'mcp/protocol.cc',
  'mcp/stdio.cc',
  'previews/site.cc',
  'problem.cc',
  'rest/process_json.cc',
  'router.cc',
  'tools/definitions.cc',
  'tools/edit.cc',
  'tools/glob.cc',
  'tools/images.cc',
  'tools/results.cc',
  dependencies: [folders_dep, http_dep],
)
api_protocol_dep = declare_dependency(
  link_with: api_protocol_lib,
  dependencies: [folders_dep, http_dep],
)

api_lib = static_library(
  'api',
  'call.cc',
  'call_limits.cc',
  'code/interpreter.cc',
  'gate.cc',
  'mcp/query.cc',
  'mcp/routes.cc',
  'previews/proxy.cc',
  'rest/code_routes.cc',
  'rest/file_routes.cc',
  'rest/folder_routes.cc',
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
  'tools/code_tool.cc',
  'tools/exec_tool.cc',
  'tools/file_tools.cc',
  'tools/job_tools.cc',
  'tools/search_tools.cc',
  'tools/tools.cc',
  dependencies: [api_protocol_dep, fleet_dep],
)

api_dep = declare_dependency(link_with: api_lib, dependencies: [api_protocol_dep, fleet_dep])
