folders_dep = declare_dependency(
  link_with: static_library(
    'folders',
    'filter.cc',
    'packer.cc',
    'stream.cc',
    'unpacker.cc',
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)
