# Linked only into hutch-image, a separate program,
# since the import runs under fakeroot and libarchive is slow to load.
oci_deps = [base_dep, http_dep, dependency('libarchive')]
oci_lib = static_library('oci', 'convert.cc', 'layout.cc', 'unpack.cc', dependencies: oci_deps)
oci_dep = declare_dependency(link_with: oci_lib, dependencies: oci_deps)
