test(
  'sandbox',
  executable(
    'sandbox_test',
    'garbage_test.cc',
    'home_test.cc',
    'image_catalog_test.cc',
    'launcher_test.cc',
    'machine_end_test.cc',
    'spawn_test.cc',
    'status_test.cc',
    'store_test.cc',
    dependencies: [sandbox_dep, catch_dep],
  ),
)
