#pragma once

#include "base/size.h"
#include "network/secrets/certificates.h"
#include "tests/unit/network/testbed.h"

namespace hutch::network {

inline const std::string kValue = "sk-live-0123456789abcdef";
inline const std::string kMask(kValue.size(), '*');
inline const std::string kPlaceholder = placeholder_of("KEY");

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

struct Answer {
  http::Response head;
  std::string body;
};

// A sandbox with the secret KEY for one.test, and a server that echoes Authorization and the body.
struct SecretBed : Testbed {
  SecretBed() : Testbed({.secrets = {"KEY"}, .ca_roots = World::get().root()}) {
    hub().secrets().set("", "KEY", kValue, {"one.test"});
    trust_certificates(client, gateway().guest_roots());
  }

  http::Handler echo() {
    return [this](http::Exchange& exchange) {
      const std::string header(exchange.request().headers.find("Authorization").value_or(""));
      const std::string body = exchange.body().read_all(8 * kMiB);
      {
        const std::lock_guard lock(mutex);
        seen = header;
      }
      exchange.respond({200, {{"X-Echo", header}}}, header + body);
    };
  }

  std::string last_seen() {
    const std::lock_guard lock(mutex);
    return seen;
  }

  std::unique_ptr<http::Stream> connect_tls(const std::string& name) const {
    auto stream = connect(at("203.0.113.10", 443));
    stream->connect_tls(client, name, kTimeout);
    return stream;
  }

  http::TlsContext client = http::TlsContext::client();
  std::mutex mutex;
  std::string seen;
};

inline http::Request request_with(const std::string& authorization,
                                  const std::string& host = "one.test") {
  return {"POST", "/", {{"Host", host}, {"Authorization", authorization}}};
}

inline Answer ask(http::Stream& stream, const http::Request& request,
                  const std::string& body = "") {
  http::BodyWriter(stream, request, http::Framing::of(std::nullopt)).finish(body);
  auto response = http::read_response(stream, request.method, kTimeout);
  return {response.head, response.body.read_all(8 * kMiB)};
}

}  // namespace hutch::network
