#include "service/cluster/link.h"

#include "base/fail.h"
#include "base/futures.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "http/socket.h"
#include "http/url.h"
#include "service/cluster/messages.h"

namespace hutch::cluster {
namespace {

constexpr std::chrono::seconds kConnectTimeout(10);
constexpr size_t kMaxAnswerSize = 16 * kMiB;

http::Client::Dialer dialer_for(const http::TlsContext& tls, const std::string& address) {
  return [tls, url = http::parse_url("https://" + address)] {
    auto stream = std::make_unique<http::Stream>(
        http::connect_tcp(url.host, url.port.value_or(0), kConnectTimeout));
    stream->connect_tls(tls, url.host, kConnectTimeout);
    return stream;
  };
}

}  // namespace

NodeLink::NodeLink(const http::TlsContext& tls, const std::string& address, std::string job)
    : address_(address), job_(std::move(job)), client_(dialer_for(tls, address)) {}

std::unique_ptr<http::Call> NodeLink::send(const char* verb, std::string_view body,
                                           const std::stop_token& stop, http::Timeout timeout) {
  const http::Request head{"POST", fmt::format("/v1/{}/{}", job_, verb), {{"Host", address_}}};
  Refusal refusal;
  try {
    auto call = std::make_unique<http::Call>(client_, head, http::Framing::of(body.size()), stop);
    call->request().finish(body);
    auto& [answer, answer_body] = call->response(timeout);
    answer_body.set_timeout(timeout);
    if (answer.status == 200 || answer.status == 101) {
      return call;
    }
    refusal = decode<Refusal>(to_bytes(answer_body.read_all(kMaxAnswerSize)));
  } catch (const Error& error) {
    fail(ErrorCode::kDisconnected, "the node at {} does not answer: {}", address_, error.what());
  }
  fail(parse_error_code(refusal.code).value_or(ErrorCode::kInternal), "{}", refusal.detail);
}

std::string NodeLink::call(const char* verb, std::string_view body, const std::stop_token& stop,
                           http::Timeout timeout) {
  return send(verb, body, stop, timeout)->response().body.read_all(kMaxAnswerSize);
}

Fd NodeLink::open_agent_stream(const std::stop_token& stop) {
  // The call keeps its token for as long as it lives, so it gets one that only fires meanwhile.
  std::stop_source opening;
  const std::stop_callback on_stop(stop, [&] { opening.request_stop(); });
  std::unique_ptr<http::Call> call = send(verb::kAgent, {}, opening.get_token(), http::kForever);
  auto [ours, theirs] = make_socket_pair();
  auto relay = [call = std::move(call), ours = std::move(ours),
                closing = closing_.get_token()]() mutable {
    // The future keeps this lambda after it returns, so its captures are moved out to be closed.
    const std::unique_ptr<http::Call> remote = std::move(call);
    http::Stream local(std::move(ours));
    http::relay(local, remote->stream(), closing);
  };
  const std::scoped_lock lock(mutex_);
  relays_.remove_if(is_ready);
  relays_.push_back(std::async(std::launch::async, std::move(relay)));
  return std::move(theirs);
}

}  // namespace hutch::cluster
