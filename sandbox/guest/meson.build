guest_lib = static_library(
  'guest',
  'call.cc',
  'channel.cc',
  'connections.cc',
  'control.cc',
  'files.cc',
  'folders.cc',
  'folders_by_file.cc',
  'processes.cc',
  'stats.cc',
  dependencies: agent_protocol_dep,
)

guest_dep = declare_dependency(link_with: guest_lib, dependencies: agent_protocol_dep)
