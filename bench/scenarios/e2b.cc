#include <endian.h>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"
#include "http/socket.h"

namespace hutch::bench {
namespace {

using http::Json;

constexpr const char* kLine = "echo $((6 * 7))";

// Sends the requests that E2B's SDKs do, on a connection that is kept. It has a key of its own,
// unless the benchmark was given one.
class E2bClient {
 public:
  E2bClient(const client::ServiceAddress& address, http::Url url)
      : service_(address), url_(std::move(url)) {
    key_.set("token", address.api_key);
    if (address.api_key.empty()) {
      key_ = service_.request("POST", {{"v1", "keys"}}, Json::Object{{"administrator", true}});
    }
    call("GET", "/v2/sandboxes?limit=1");
  }
  E2bClient(const E2bClient&) = delete;
  E2bClient& operator=(const E2bClient&) = delete;

  ~E2bClient() {
    try {
      if (!sandbox_.is_null()) {
        call("DELETE", "/sandboxes/" + sandbox_["sandboxID"].text());
      }
      if (!key_["id"].is_null()) {
        service_.request("DELETE", {{"v1", "keys", key_["id"].text()}});
      }
    } catch (const Error&) {
      return;  // If the service is gone, the scenario's own calls report that.
    }
  }

  void create(const Json& shape) {
    const Json body = Json::Object{{"templateID", "base"},
                                   {"cpuCount", shape["cpus"]},
                                   {"memoryMB", shape["memory"].integer() >> 20}};
    sandbox_ = Json::parse(call("POST", "/v2/sandboxes", body.dump()));
  }

  // Returns the stream of events.
  std::string run(const char* line) {
    const Json::Object process{{"cmd", "/bin/bash"}, {"args", Json::Array{"-l", "-c", line}}};
    const std::string message = Json(Json::Object{{"process", process}, {"stdin", false}}).dump();
    const uint32_t size = htobe32(message.size());
    return call("POST", "/process.Process/Start",
                fmt::format("{}{}{}", '\0', to_string_view(bytes_of(size)), message),
                {{"Content-Type", "application/connect+json"},
                 {"Connect-Timeout-Ms", "60000"},
                 {"X-Access-Token", sandbox_["envdAccessToken"].text()}});
  }

 private:
  std::string call(const char* method, const std::string& target, const std::string& body = "",
                   http::Headers headers = {}) {
    headers.add("Host", url_.authority);
    headers.add("X-API-Key", key_["token"].text());
    http::Call call(connections_, {method, target, headers}, http::Framing::of(body.size()));
    call.request().finish(body);
    std::string answer = call.response().body.read_all(1 << 20);
    if (call.response().head.status >= 300) {
      fail(ErrorCode::kInternal, "the E2B front end refused {}: {}", target, escape(answer));
    }
    return answer;
  }

  client::Client service_;
  http::Url url_;
  Json key_ = Json::Object();
  Json sandbox_;
  http::Client connections_{[this] {
    return std::make_unique<http::Stream>(
        http::connect_tcp(url_.host, url_.port.value_or(80), std::chrono::seconds(20)));
  }};
};

void require_answer(bool is_right) {
  if (!is_right) {
    fail(ErrorCode::kInternal, "{} gave a wrong result", quote(kLine));
  }
}

}  // namespace

// E2B's SDKs ask for a login shell, and Hutch's for a plain one. That is part of what is compared.
void create_through_e2b(Trial& trial) {
  // The front end's port is usually on its host's loopback.
  if (!trial.traits().is_service || !trial.traits().is_inspectable) {
    return;
  }
  const Subject::Starter start = trial.subject().prepare(Start::kRestore);
  std::unique_ptr<Guest> guest;
  trial.recorder().time(duration("create_line", "create to a shell line"), [&] {
    guest = start();
    const Json result = guest->remote().value().sandbox.exec(Json::Object{{"command", kLine}});
    require_answer(result["stdout"].text() == "42\n");
  });
  const Remote remote = guest->remote().value();
  const Json shape = remote.sandbox.request("GET", {});
  guest.reset();
  if (shape["image"].text() != "default") {
    return;
  }
  const http::Url url = http::parse_url(
      client::Client(remote.address).request("POST", {{"v1", "e2b"}})["url"].text());
  if (url.scheme != "http") {
    return;
  }
  E2bClient e2b(remote.address, url);
  trial.recorder().time(
      duration("e2b_line", "create to a shell line, through the E2B front end"), [&] {
        e2b.create(shape);
        require_answer(e2b.run(kLine).find(http::to_base64("42\n")) != std::string::npos);
      });
}

}  // namespace hutch::bench
