# The devices' tests and the fuzzers use the fake driver too.
fake_driver_dep = declare_dependency(
  link_with: static_library(
    'fake_driver',
    'fake_driver.cc',
    'fake_guest.cc',
    'fake_queue.cc',
    dependencies: virtio_dep,
  ),
  dependencies: virtio_dep,
)

test(
  'virtio',
  executable(
    'virtio_test',
    'queue_test.cc',
    'snapshot_test.cc',
    'transport_test.cc',
    dependencies: [fake_driver_dep, catch_dep],
  ),
)
