virtio_lib = static_library(
  'virtio',
  'buffers.cc',
  'chain.cc',
  'descriptors.cc',
  'interrupt.cc',
  'mmio_transport.cc',
  'queue.cc',
  'receive_buffers.cc',
  'slot.cc',
  'slot_snapshot.cc',
  dependencies: base_dep,
)

virtio_dep = declare_dependency(link_with: virtio_lib, dependencies: base_dep)
