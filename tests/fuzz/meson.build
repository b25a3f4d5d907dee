# Each NAME_fuzz.cc defines fuzz::run(). In a build for libFuzzer (tools/fuzz) it becomes a
# fuzzer; in any other it is a test that makes a short seeded pass.
libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('cpp_args')

fuzz_dep = declare_dependency(
  link_whole: static_library(
    'fuzz_main',
    libfuzzer ? 'libfuzzer_main.cc' : 'seeded_main.cc',
    dependencies: base_dep,
  ),
  link_args: libfuzzer ? ['-fsanitize=fuzzer'] : [],
  dependencies: base_dep,
)

hostile_driver_dep = declare_dependency(
  link_with: static_library('hostile_driver', 'hostile_driver.cc', dependencies: fake_driver_dep),
  dependencies: [fake_driver_dep, devices_dep],
)

fuzz_targets = {
  'agent_client': guest_dep,
  'agent_server': agent_dep,
  'balloon': hostile_driver_dep,
  'bench': bench_dep,
  'block': hostile_driver_dep,
  'bundle': bundle_dep,
  'client': client_dep,
  'cluster': cluster_dep,
  'control': sandbox_dep,
  'e2b': e2b_protocol_dep,
  'emulator': emulator_dep,
  'flags': [flag_file_dep, network_dep],
  'folders': folders_dep,
  'gateway': network_dep,
  'http': api_protocol_dep,
  'loader': vmm_dep,
  'net': hostile_driver_dep,
  'oci': [fleet_dep, oci_helper_dep],
  'redaction': fleet_dep,
  'serial': devices_dep,
  'snapshot': sandbox_dep,
  'tools': api_protocol_dep,
  'virtio': hostile_driver_dep,
  'vsock': hostile_driver_dep,
}

foreach name, dependency : fuzz_targets
  target = executable(name + '_fuzz', name + '_fuzz.cc', dependencies: [fuzz_dep, dependency])
  if not libfuzzer
    test(name + '_fuzz', target, timeout: 120)
  endif
endforeach
