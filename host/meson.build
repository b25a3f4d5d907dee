emulated_lib = static_library(
  'emulated',
  'emulated/command_client.cc',
  'emulated/command_server.cc',
  'emulated/confinement.cc',
  'emulated/disk_watch.cc',
  'emulated/emulated_host.cc',
  'emulated/frame.cc',
  'emulated/heartbeat.cc',
  'emulated/host_files.cc',
  'emulated/link.cc',
  'emulated/qemu.cc',
  'emulated/real_network.cc',
  'emulated/relay.cc',
  'emulated/system_calls.cc',
  'emulated/tcp_address.cc',
  'emulated/tunnel.cc',
  'file_lock.cc',
  dependencies: [base_dep, http_dep],
)
emulated_dep = declare_dependency(link_with: emulated_lib, dependencies: [base_dep, http_dep])

host_lib = static_library(
  'host',
  'cgroup.cc',
  'checks.cc',
  'emulated/service.cc',
  'local_service.cc',
  'report.cc',
  'warnings.cc',
  dependencies: [emulated_dep, sandbox_dep],
)
host_dep = declare_dependency(link_with: host_lib, dependencies: [emulated_dep, sandbox_dep])

# A program of its own, since it runs under fakeroot and libarchive is slow to load.
image_tool_sources = files('image/layout.cc', 'image/main.cc', 'image/unpack.cc')
image_tool_deps = [base_dep, http_dep, dependency('libarchive')]
