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

e2b_scripts = {}
foreach name : ['copy', 'open_folders', 'provision', 'workdir']
  e2b_scripts += {name: import('fs').read('e2b/scripts' / name + '.sh')}
endforeach
configure_file(input: 'e2b/scripts.h.in', output: 'e2b_scripts.h', configuration: e2b_scripts)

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

e2b_protocol_deps = [api_protocol_dep, network_base_dep, dependency('zlib')]
e2b_protocol_dep = declare_dependency(
  link_with: static_library(
    'e2b_protocol',
    'e2b/code_events.cc',
    'e2b/egress.cc',
    'e2b/envelopes.cc',
    'e2b/errors.cc',
    'e2b/gunzip.cc',
    'e2b/multipart.cc',
    'e2b/recipe.cc',
    dependencies: e2b_protocol_deps,
  ),
  dependencies: e2b_protocol_deps,
)

e2b_lib = static_library(
  'e2b',
  'e2b/build_log.cc',
  'e2b/build_routes.cc',
  'e2b/builds.cc',
  'e2b/call.cc',
  'e2b/code_routes.cc',
  'e2b/create_request.cc',
  'e2b/entries.cc',
  'e2b/file_routes.cc',
  'e2b/filesystem_routes.cc',
  'e2b/front_end.cc',
  'e2b/gate.cc',
  'e2b/lifecycle_routes.cc',
  'e2b/ports.cc',
  'e2b/process_routes.cc',
  'e2b/sandbox_routes.cc',
  'e2b/sandboxes.cc',
  'e2b/signed_urls.cc',
  'e2b/template_builder.cc',
  'e2b/template_guest.cc',
  'e2b/template_routes.cc',
  'e2b/templates.cc',
  'e2b/tokens.cc',
  'e2b/uploads.cc',
  'e2b/watchers.cc',
  dependencies: [e2b_protocol_dep, fleet_dep],
)

subdir('console')

api_lib = static_library(
  'api',
  'access.cc',
  'call.cc',
  'call_limits.cc',
  'code/interpreter.cc',
  'gate.cc',
  'key_watch.cc',
  'mcp/query.cc',
  'mcp/routes.cc',
  'previews/proxy.cc',
  'rest/backup_routes.cc',
  'rest/code_routes.cc',
  'rest/event_routes.cc',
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
  'rest/quota_routes.cc',
  'rest/sandbox_json.cc',
  'rest/sandbox_routes.cc',
  'rest/secret_routes.cc',
  'rest/service_routes.cc',
  'rest/sign_in_routes.cc',
  'rest/snapshot_routes.cc',
  'rest/stats_routes.cc',
  'rest/tool_routes.cc',
  'rest/usage_routes.cc',
  'rest/volume_routes.cc',
  'service.cc',
  'sign_ins.cc',
  'tools/code_tool.cc',
  'tools/exec_tool.cc',
  'tools/file_tools.cc',
  'tools/job_tools.cc',
  'tools/search_tools.cc',
  'tools/tools.cc',
  dependencies: [api_protocol_dep, console_dep, fleet_dep],
)

api_dep = declare_dependency(
  link_with: [api_lib, e2b_lib],
  dependencies: [console_dep, e2b_protocol_dep, fleet_dep],
)
