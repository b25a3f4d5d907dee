test(
  'vmm',
  executable(
    'vmm_test',
    'boot_test.cc',
    'cpuid_test.cc',
    'exits_test.cc',
    'msrs_test.cc',
    'requests_test.cc',
    'working_set_test.cc',
    dependencies: [vmm_dep, catch_dep],
  ),
)
