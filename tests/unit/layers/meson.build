test(
  'layers',
  executable(
    'layers_test',
    'layer_test.cc',
    'layered_memory_test.cc',
    dependencies: [layers_dep, catch_dep],
  ),
)
