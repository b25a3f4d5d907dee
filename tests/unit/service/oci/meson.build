test('service/oci', executable('oci_test', 'convert_test.cc', dependencies: [oci_dep, catch_dep]))
