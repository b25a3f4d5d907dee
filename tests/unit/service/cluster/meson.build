test(
  'service/cluster',
  executable(
    'cluster_test',
    'bucket_test.cc',
    'fencing_lease_test.cc',
    'garbage_collector_test.cc',
    'messages_test.cc',
    'nomad_test.cc',
    'records_test.cc',
    'remote_runner_test.cc',
    dependencies: [cluster_dep, catch_dep],
  ),
)
