host_lib = static_library(
  'host',
  'cgroup.cc',
  'checks.cc',
  'local_service.cc',
  'report.cc',
  'restore.cc',
  'warnings.cc',
  dependencies: [emulator_dep, sandbox_dep],
)
host_dep = declare_dependency(link_with: host_lib, dependencies: [emulator_dep, sandbox_dep])
