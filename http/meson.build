openssl_dep = dependency('openssl')
boost_url_dep = dependency('boost', modules: ['url'], version: '>= 1.81', static: true)

http_lib = static_library(
  'http',
  'certificate_watch.cc',
  'client.cc',
  'exchange.cc',
  'exchange_observer.cc',
  'json.cc',
  'json_text.cc',
  'message.cc',
  'reader.cc',
  'server.cc',
  'server_connection.cc',
  'socket.cc',
  'stream.cc',
  'tcp_address.cc',
  'tls.cc',
  'url.cc',
  'writer.cc',
  dependencies: [base_dep, boost_url_dep, dependency('nlohmann_json'), openssl_dep],
)

http_dep = declare_dependency(link_with: http_lib, dependencies: [base_dep, openssl_dep])
