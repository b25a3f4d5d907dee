test(
  'service/emulator',
  executable(
    'emulator_test',
    'heartbeat_test.cc',
    'qemu_test.cc',
    'real_network_test.cc',
    'relay_test.cc',
    'tunnel_test.cc',
    dependencies: [emulator_dep, catch_dep],
  ),
)
