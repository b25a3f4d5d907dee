test(
  'client',
  executable('client_test', 'copy_out_test.cc', dependencies: [client_dep, catch_dep]),
)
