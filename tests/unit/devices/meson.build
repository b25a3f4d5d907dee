test(
  'devices',
  executable(
    'devices_test',
    'block_test.cc',
    'io_ring_test.cc',
    'layered_disk_test.cc',
    'net_test.cc',
    'small_devices_test.cc',
    'stall_test.cc',
    'vsock_flow_test.cc',
    'vsock_test.cc',
    dependencies: [devices_dep, fake_driver_dep, catch_dep],
  ),
  timeout: 120,
)
