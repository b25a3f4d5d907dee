client_lib = static_library(
  'client',
  'client.cc',
  'copy_in.cc',
  'copy_out.cc',
  'leased_sandbox.cc',
  'port_forward.cc',
  'remote_files.cc',
  'remote_sandbox.cc',
  dependencies: http_dep,
)

client_dep = declare_dependency(link_with: client_lib, dependencies: http_dep)
