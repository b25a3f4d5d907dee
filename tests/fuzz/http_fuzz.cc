// What a client can send to the service: HTTP, targets, JSON, a command's fields and MCP messages.
// And what Hutch reads as a client: URLs and a server's responses.

#include <array>

#include "api/mcp/protocol.h"
#include "api/rest/process_json.h"
#include "base/format.h"
#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "http/server.h"
#include "http/socket.h"
#include "http/url.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {

namespace {

using http::Json;

constexpr std::array kBodies{
    R"({"argv":["a"],"env":{"A":"\u00e9"},"pty":{"rows":9},"timeoutSeconds":1.5,"x":"AP8="})",
    R"({"command":"a","id":"b","x":[[1e3,null],{"y":true}]})",
    R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"runtime_exec"}})",
    R"({"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"2025-06-18"}})",
};

std::string damaged(std::string text, Input& input) {
  for (uint32_t count = input.below(3); count > 0; --count) {
    const size_t position = input.any<uint16_t>() % (text.size() + 1);
    const size_t length = input.below(4);
    text.replace(position, length, input.text(input.below(4)));
  }
  return text;
}

std::string request(Input& input) {
  const std::string body = damaged(kBodies.at(input.below(kBodies.size())), input);
  const std::string framed =
      input.one_in(2) ? fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body)
                      : fmt::format("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                                    body.size(), body);
  const std::string whole = "POST /a/%2f?x=4G HTTP/1.1\r\nExpect: 100-continue\r\n" + framed;
  return input.one_in(2) ? damaged(whole, input) : whole;
}

void handle(http::Exchange& exchange) {
  api::Input(http::parse_target(exchange.request().target).query, {"x"}).size("x");
  const std::string body = exchange.body().read_all(api::kMaxJsonSize);
  if (const api::McpMessage message(body); !message.defect()) {
    const auto echo = [](const std::string& /*name*/, const Json& arguments) {
      return Json(Json::Object{{"got", arguments}});
    };
    exchange.respond({}, api::answer_mcp(message, {echo}).dump());
    return;
  }
  const Json json = Json::parse(body, api::kJsonLimits);
  require(Json::parse(json.dump()).dump() == json.dump());
  const api::Input fields(json, api::command_fields({"x"}));
  api::read_command(fields);
  exchange.respond({}, fields.base64("x").value_or(""));
}

// Whatever is sent, the error must blame the client and never the service.
http::Reply refusal(const std::exception& exception) {
  const auto* const error = dynamic_cast<const Error*>(&exception);
  require(error != nullptr && error->code() != ErrorCode::kInternal &&
          error->code() != ErrorCode::kMalformedData);
  return http::plain_refusal(exception);
}

void fuzz_response(Input input) {
  constexpr std::array kResponses{
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\nA: b\r\n\r\n",
      "HTTP/1.0 200 OK\r\nTransfer-Encoding: identity\r\nConnection: a;q=1, close\r\n\r\nhi",
  };
  auto [near, far] = make_socket_pair();
  http::Stream client(std::move(near));
  http::Stream server(std::move(far));
  const std::string sent = damaged(kResponses.at(input.below(kResponses.size())), input);
  server.write(sent, http::kForever);
  server.finish_writing();
  try {
    auto response = http::read_response(client, input.one_in(8) ? "HEAD" : "GET", http::kForever);
    response.head.headers.items("Connection");
    const size_t size = response.body.read_all(SIZE_MAX).size();
    require(size < sent.size() && size <= response.body.length().value_or(size));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kInvalidArgument ||
            error.code() == ErrorCode::kDisconnected);
  }
}

void fuzz_url(Input input) {
  constexpr std::array kUrls{"https://me@A.test:8443/a%20b?c#d", "http://[::1]:80/",
                             "unix:///run/a.sock"};
  const http::Query query{{input.text(input.below(4)), input.text(input.below(4))}};
  require(http::parse_target(http::format_target({{"a"}, query})).query == query);
  try {
    require(!http::parse_url(damaged(kUrls.at(input.below(kUrls.size())), input)).scheme.empty());
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kInvalidArgument);
  }
}

}  // namespace

void run(Input& input) {
  fuzz_response(input);
  fuzz_url(input);

  static const TemporaryFolder folder;
  static const http::Server server = [] {
    std::vector<http::Listener> listeners;
    listeners.push_back(
        {http::listen_privately(folder.path() / "socket"), http::admit_all(handle)});
    return http::Server(std::move(listeners), {.refuser = refusal});
  }();
  http::Stream client(connect_unix(folder.path() / "socket"));
  std::string requests;
  for (uint32_t count = 1 + input.below(4); count > 0; --count) {
    requests += request(input);
  }
  client.write(requests, http::kForever);
  client.finish_writing();
  try {
    while (client.fill(http::kForever)) {
      client.consume(client.buffered().size());
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDisconnected);
  }
}

}  // namespace hutch::fuzz
