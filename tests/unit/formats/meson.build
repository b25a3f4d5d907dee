test(
  'formats',
  executable(
    'formats_test',
    'protocols_test.cc',
    'stored_test.cc',
    cpp_args: '-DHUTCH_SAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples'),
    dependencies: [cluster_dep, fleet_dep, catch_dep, dependency('libzstd')],
  ),
)
