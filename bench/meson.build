bench_lib = static_library(
  'bench',
  'console_watch.cc',
  'host_costs.cc',
  'kernel_boot.cc',
  'load/connections.cc',
  'load/fleet.cc',
  'load/flood.cc',
  'load/images.cc',
  'load/scratch_service.cc',
  'load/seed.cc',
  'load/soak.cc',
  'peers/firecracker.cc',
  'peers/peer.cc',
  'peers/peer_guest.cc',
  'peers/peer_subject.cc',
  'peers/qemu.cc',
  'peers/run_folder.cc',
  'phases.cc',
  'recorder.cc',
  'run.cc',
  'scenarios/catalog.cc',
  'scenarios/costs.cc',
  'scenarios/e2b.cc',
  'scenarios/folder.cc',
  'scenarios/fork.cc',
  'scenarios/interpreter.cc',
  'scenarios/launch.cc',
  'scenarios/network.cc',
  'scenarios/sleep.cc',
  'scenarios/start.cc',
  'scenarios/throughput.cc',
  'scenarios/used.cc',
  'series.cc',
  'service_subject.cc',
  'statistics.cc',
  'subject.cc',
  'this_machine.cc',
  'trial.cc',
  dependencies: [client_dep, fleet_dep],
)

bench_report_lib = static_library(
  'bench_report',
  'report/axis.cc',
  'report/comparison.cc',
  'report/html.cc',
  'report/json.cc',
  'report/parse.cc',
  'report/plots.cc',
  'report/ratios.cc',
  'report/table.cc',
  'report/trace.cc',
  'report/wording.cc',
  dependencies: [client_dep, sandbox_dep],
)

# The commit has a one-line source of its own, so that a new commit costs only a link. The source is
# made again when HEAD moves, and when a library changes, since the tree may then be dirty.
git = find_program('git', required: false)
head_log = []
if git.found()
  path = run_command(
    [git, '-C', meson.project_source_root(), 'rev-parse', '--path-format=absolute', '--git-path', 'logs/HEAD'],
    check: false,
  ).stdout().strip()
  head_log = import('fs').is_file(path) ? [path] : []
endif
commit_lib = static_library(
  'commit',
  custom_target(
    output: 'commit.cc',
    command: [find_program('write-commit.sh'), meson.project_source_root()],
    capture: true,
    depend_files: head_log,
    depends: [bench_lib, devices_lib, layers_lib, network_lib, sandbox_lib, vmm_lib],
  ),
)

bench_dep = declare_dependency(
  link_with: [bench_report_lib, bench_lib, commit_lib],
  dependencies: [client_dep, fleet_dep],
)
