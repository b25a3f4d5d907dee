client_lib = static_library(
  'client',
  'answer.cc',
  'bytes.cc',
  'client.cc',
  'copy.cc',
  'event_stream.cc',
  'leased_sandbox.cc',
  'listing.cc',
  'port_forward.cc',
  'remote_files.cc',
  'remote_sandbox.cc',
  'retry.cc',
  'upload_body.cc',
  dependencies: [folders_dep, http_dep],
)

client_dep = declare_dependency(link_with: client_lib, dependencies: [folders_dep, http_dep])
