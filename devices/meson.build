# Static, since hutch-vmm is.
liburing_dep = dependency('liburing', static: true)

devices_lib = static_library(
  'devices',
  'balloon.cc',
  'block/block.cc',
  'block/file_disk.cc',
  'block/io_ring.cc',
  'block/joined_disk.cc',
  'block/layered_disk.cc',
  'block/request.cc',
  'block/stall.cc',
  'block/write_cache.cc',
  'generation_id.cc',
  'net.cc',
  'pvpanic.cc',
  'rate_limiter.cc',
  'serial.cc',
  'vsock/stream.cc',
  'vsock/transport_reset.cc',
  'vsock/vsock.cc',
  dependencies: [layers_dep, virtio_dep, liburing_dep],
)

devices_dep = declare_dependency(link_with: devices_lib, dependencies: [layers_dep, virtio_dep, liburing_dep])
