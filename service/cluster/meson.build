cluster_lib = static_library(
  'cluster',
  'bucket.cc',
  'cpu_class.cc',
  'fencing_lease.cc',
  'layer_store.cc',
  'link.cc',
  'link_tls.cc',
  'messages.cc',
  'node.cc',
  'node_leftovers.cc',
  'node_requests.cc',
  'node_server.cc',
  'nomad.cc',
  'nomad_launcher.cc',
  'records.cc',
  'remote_runner.cc',
  'remote_runner_node.cc',
  'web.cc',
  dependencies: [sandbox_dep, http_dep, dependency('libcurl'), dependency('libzstd')],
)

cluster_dep = declare_dependency(link_with: cluster_lib, dependencies: [sandbox_dep, http_dep])
