# What the gateway and its helper both use.
network_base_lib = static_library(
  'network_base',
  'address.cc',
  'netlink.cc',
  dependencies: [base_dep, dependency('libmnl')],
)
network_base_dep = declare_dependency(
  link_with: network_base_lib,
  dependencies: [base_dep, dependency('libmnl')],
)

network_lib = static_library(
  'network',
  'checkpoint.cc',
  'dns/lookup.cc',
  'dns/message.cc',
  'dns/resolver.cc',
  'flows/datagrams.cc',
  'flows/dns_flow.cc',
  'flows/meter.cc',
  'flows/pump.cc',
  'flows/tcp_flow.cc',
  'flows/tcp_service.cc',
  'flows/udp_service.cc',
  'gateway.cc',
  'host_routes.cc',
  'http_proxy.cc',
  'hub.cc',
  'link/helper.cc',
  'link/link_pool.cc',
  'policy/closed_ranges.cc',
  'policy/denial_log.cc',
  'policy/name_table.cc',
  'policy/opening.cc',
  'policy/policy.cc',
  'policy/rule.cc',
  'profile.cc',
  'secrets/authority.cc',
  'secrets/certificates.cc',
  'secrets/interception.cc',
  'secrets/masker.cc',
  'secrets/secret.cc',
  'secrets/secret_proxy.cc',
  'secrets/secret_store.cc',
  'secrets/substitution.cc',
  'secrets/vault.cc',
  'tunnel/config.cc',
  'tunnel/tunnel.cc',
  dependencies: [network_base_dep, devices_dep, http_dep, dependency('libcares')],
)
network_dep = declare_dependency(link_with: network_lib, dependencies: [network_base_dep, http_dep])

network_helper_sources = files(
  'helper/main.cc',
  'helper/make_link.cc',
  'helper/make_tunnel.cc',
  'helper/namespace.cc',
  'helper/packet_filter.cc',
)
