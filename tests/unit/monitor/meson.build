test(
  'monitor',
  executable('monitor_test', 'launcher_test.cc', dependencies: [sandbox_dep, catch_dep]),
)
