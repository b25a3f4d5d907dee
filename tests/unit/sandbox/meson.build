test(
  'sandbox',
  executable(
    'sandbox_test',
    'launcher_test.cc',
    'store_test.cc',
    dependencies: [sandbox_dep, catch_dep],
  ),
)
