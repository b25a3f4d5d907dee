layers_lib = static_library(
  'layers',
  'layer.cc',
  'layer_stack.cc',
  'layered_memory.cc',
  'memory_changes.cc',
  'pagemap.cc',
  'scratch_disk.cc',
  dependencies: base_dep,
)
layers_dep = declare_dependency(link_with: layers_lib, dependencies: base_dep)
