test(
  'service/cluster',
  executable(
    'cluster_test',
    'fencing_lease_test.cc',
    'messages_test.cc',
    'records_test.cc',
    dependencies: [cluster_dep, catch_dep],
  ),
)
