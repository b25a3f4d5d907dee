#include "service/cluster/node_server.h"

#include "base/fail.h"
#include "http/url.h"
#include "service/cluster/link_tls.h"
#include "service/cluster/node.h"

namespace hutch::cluster {
namespace {

constexpr size_t kMaxRequestSize = 16 * kMiB;
// Time to send the answer to the pause that ends the job.
constexpr std::chrono::seconds kShutdownGrace(2);

std::string answer(Node& node, const std::string& name, std::string_view body) {
  Decoder request(to_bytes(body));
  if (name == verb::kReport) {
    const Report report = node.report(request.get<Secrets>());
    return get_appended<bool>(request) ? encode(report, node.health(), node.take_denials())
                                       : encode(report);
  }
  if (name == verb::kSave) {
    return format_manifest(node.save());
  }
  if (name == verb::kNewestDisk) {
    return format_manifest(node.newest_disk());
  }
  if (name == verb::kPause) {
    return node.pause(get_appended<bool>(request)) ? encode(node.report({})) : "";
  }
  if (name == verb::kNetwork) {
    return encode_network_answer(node.network());
  }
  if (name == verb::kConsole) {
    return node.console_log();
  }
  if (name == verb::kBeginUse) {
    node.begin_use();
  } else if (name == verb::kWake) {
    node.wake(request.get<bool>() ? WakeMode::kCold : WakeMode::kResume);
  } else if (name == verb::kSetNetwork) {
    const NetworkChange change = decode_network_change(body);
    node.set_network(change.settings, change.secrets);
  } else if (name == verb::kRenew) {
    node.renew();
  } else {
    fail(ErrorCode::kUnsupported, "the node's Hutch is older than the service's; upgrade it");
  }
  return {};
}

void handle(Node& node, http::Exchange& exchange) {
  const std::vector<std::string> path = http::parse_target(exchange.request().target).segments;
  // Nomad reuses ports, so the request may be meant for a job that had this port before.
  if (path.size() != 3 || path[0] != "v1" || path[1] != node.job()) {
    fail(ErrorCode::kDisconnected, "another job has that address now");
  }
  const std::string request = exchange.body().read_all(kMaxRequestSize);
  if (path[2] != verb::kAgent) {
    exchange.respond({}, answer(node, path[2], request));
    return;
  }
  http::Stream agent(node.connect_to_agent(exchange.stop_token()));
  http::relay(exchange.take_over({101}), agent, exchange.stop_token());
}

std::vector<http::Listener> listen(Node& node, Fd socket, const Path& key_file) {
  std::vector<http::Listener> listeners;
  listeners.push_back({std::move(socket), http::admit_all([&node](http::Exchange& exchange) {
                         handle(node, exchange);
                       }),
                       make_link_tls(LinkEnd::kNode, key_file)});
  return listeners;
}

http::Reply refuse(const std::exception& exception) {
  const auto* const error = dynamic_cast<const Error*>(&exception);
  const ErrorCode code = error != nullptr ? error->code() : ErrorCode::kInternal;
  return {{500}, encode(Refusal{std::string(error_code_name(code)), exception.what()})};
}

}  // namespace

NodeServer::NodeServer(Node& node, Fd listener, const Path& key_file)
    : server_(listen(node, std::move(listener), key_file), {.refuser = refuse}) {}

NodeServer::~NodeServer() {
  server_.shutdown(kShutdownGrace);
}

}  // namespace hutch::cluster
