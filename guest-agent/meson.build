agent_protocol_dep = declare_dependency(
  link_with: static_library('agent_protocol', 'protocol/frame.cc', dependencies: base_dep),
  dependencies: base_dep,
)

# All but main(), so that tests can run the parts that need no guest.
agent_dep = declare_dependency(
  link_with: static_library(
    'agent',
    'agent.cc',
    'call.cc',
    'files/file_service.cc',
    'files/paths.cc',
    'files/transfers.cc',
    'files/walk.cc',
    'machine/boot.cc',
    'machine/console.cc',
    'machine/disk.cc',
    'machine/identity.cc',
    'machine/volumes.cc',
    'processes/capture.cc',
    'processes/cgroups.cc',
    'processes/child.cc',
    'processes/feeder.cc',
    'processes/launch.cc',
    'processes/output_buffer.cc',
    'processes/process.cc',
    'processes/process_calls.cc',
    'processes/process_table.cc',
    'processes/standard_streams.cc',
    'server.cc',
    'tunnel.cc',
    'users.cc',
    'workers.cc',
    dependencies: agent_protocol_dep,
  ),
  dependencies: agent_protocol_dep,
)
