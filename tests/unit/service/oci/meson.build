test(
  'service/oci',
  executable(
    'oci_test',
    'documents_test.cc',
    'layers_test.cc',
    dependencies: [oci_dep, oci_helper_dep, catch_dep],
  ),
)
