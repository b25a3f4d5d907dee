oci_format_lib = static_library('oci_format', 'layer_file.cc', dependencies: base_dep)

# Linked only into hutch-image, a separate program, which parses strangers' layers.
oci_helper_deps = [base_dep, dependency('libarchive')]
oci_helper_lib = static_library(
  'oci_helper',
  'helper/confinement.cc',
  'helper/erofs_image.cc',
  'helper/erofs_inode.cc',
  'helper/tar.cc',
  'helper/tree.cc',
  dependencies: oci_helper_deps,
)
oci_helper_dep = declare_dependency(
  link_with: [oci_helper_lib, oci_format_lib],
  dependencies: oci_helper_deps,
)

oci_lib = static_library(
  'oci',
  'documents.cc',
  'download.cc',
  'helper_calls.cc',
  'image_maker.cc',
  'import.cc',
  'pull.cc',
  'registry.cc',
  'registry_access.cc',
  dependencies: [sandbox_dep, http_dep, dependency('libcurl')],
)
oci_dep = declare_dependency(
  link_with: [oci_lib, oci_format_lib],
  dependencies: [sandbox_dep, http_dep],
)
