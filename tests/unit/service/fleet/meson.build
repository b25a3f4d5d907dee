test(
  'service/fleet',
  executable(
    'fleet_test',
    'damage_test.cc',
    'database_test.cc',
    'fleet_test.cc',
    'keeping_test.cc',
    'ledger_test.cc',
    'rules_test.cc',
    'threads_test.cc',
    dependencies: [fleet_dep, catch_dep],
  ),
  timeout: 120,
)
