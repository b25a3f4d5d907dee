subdir('guest')

sandbox_dependencies = [
  base_dep,
  guest_dep,
  network_dep,
  vmm_dep,
  dependency('libxxhash'),
  dependency('nlohmann_json'),
]

sandbox_lib = static_library(
  'sandbox',
  'assets.cc',
  'given_tap.cc',
  'home.cc',
  'images.cc',
  'lifecycle/activity.cc',
  'lifecycle/boot.cc',
  'lifecycle/checkpoint.cc',
  'lifecycle/guest_clock.cc',
  'lifecycle/lifecycle.cc',
  'lifecycle/lifecycle_network.cc',
  'lifecycle/lifecycle_save.cc',
  'lifecycle/lifecycle_start.cc',
  'lifecycle/network.cc',
  'lifecycle/start.cc',
  'lifecycle/template_progress.cc',
  'lifecycle/templates.cc',
  'lifecycle/volumes.cc',
  'lifecycle/warm_up.cc',
  'machine.cc',
  'machine_options.cc',
  'monitor/background.cc',
  'monitor/confined_machine.cc',
  'monitor/footprint.cc',
  'monitor/launcher.cc',
  'monitor/monitor.cc',
  'monitor/monitor_process.cc',
  'monitor/quota.cc',
  'monitor/run_folder.cc',
  'monitor/spawn.cc',
  'prerequisites.cc',
  'runner.cc',
  'sandbox.cc',
  'settings.cc',
  'shape.cc',
  'store/compaction.cc',
  'store/draft.cc',
  'store/hash.cc',
  'store/importer.cc',
  'store/manifest.cc',
  'store/store.cc',
  dependencies: sandbox_dependencies,
)

sandbox_dep = declare_dependency(link_with: sandbox_lib, dependencies: sandbox_dependencies)

subdir('fleet')
subdir('cluster')
