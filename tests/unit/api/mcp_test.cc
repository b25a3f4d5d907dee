#include <latch>

#include "api/input.h"
#include "api/mcp/protocol.h"
#include "api/mcp/stdio.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

constexpr std::string_view kCall =
    R"({"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"runtime_exec"}})";

// The responses to everything in `input`.
std::vector<Json> converse(std::string_view input, const ToolRunner& run_tool = {}) {
  const Fd requests = make_memory_file(input);
  const Fd responses = make_memory_file("");
  lseek(requests.get(), 0, SEEK_SET);
  serve_mcp(requests.get(), responses.get(), run_tool, {});
  std::string text(file_size(responses.get()), '\0');
  read_at(responses.get(), 0, to_mutable_bytes(text));
  std::vector<Json> messages;
  for (const std::string_view line : split(text, '\n')) {
    messages.push_back(Json::parse(line));
  }
  return messages;
}

int64_t error_code(std::string_view message) {
  return converse(message).at(0)["error"]["code"].integer();
}

std::string stateless(const std::string& method, const std::string& version) {
  return R"({"jsonrpc":"2.0","id":1,"method":")" + method +
         R"(","params":{"_meta":{"io.modelcontextprotocol/clientCapabilities":{},)" +
         R"("io.modelcontextprotocol/protocolVersion":")" + version + "\"}}}";
}

TEST_CASE("the handshake keeps a known version, and offers its own for another") {
  const auto agreed = [](const std::string& version) {
    return converse(
               R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":")" +
               version + "\"}}")
        .at(0)["result"]["protocolVersion"]
        .text();
  };
  CHECK(agreed("2025-03-26") == "2025-03-26");
  CHECK(agreed("1999-01-01") == "2025-11-25");
}

TEST_CASE("a stateless request states its version") {
  const Json result = converse(stateless("tools/list", "2026-07-28")).at(0)["result"];
  CHECK(result["tools"].items().size() == 4);
  CHECK(result["resultType"].text() == "complete");
  const Json error = converse(stateless("server/discover", "2099-01-01")).at(0)["error"];
  CHECK(error["code"].integer() == kUnsupportedVersion);
  CHECK(error["data"]["supported"].items().at(0).text() == "2026-07-28");
}

TEST_CASE("each kind of bad message has its code") {
  CHECK(error_code("{broken") == kParseError);
  CHECK(error_code("[]") == kInvalidRequest);
  CHECK(error_code(R"({"jsonrpc":"2.0","id":{},"method":"ping"})") == kInvalidRequest);
  CHECK(error_code(R"({"jsonrpc":"2.0","id":1,"method":"resources/list"})") == kMethodNotFound);
  CHECK(error_code(R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":3})") ==
        kInvalidParams);
}

TEST_CASE("the server goes on after blank lines, CRLF and a message over the limit") {
  const std::vector<Json> responses =
      converse("\r\n\n" + std::string(kMaxJsonSize + kMiB, 'x') + "\n" +
               R"({"jsonrpc":"2.0","method":"notifications/initialized"})" + "\r\n" +
               R"({"jsonrpc":"2.0","id":"a","method":"ping"})" + "\r\n");
  REQUIRE(responses.size() == 2);
  CHECK(responses[0]["error"]["code"].integer() == kInvalidRequest);
  CHECK(responses[1].dump() == R"({"jsonrpc":"2.0","id":"a","result":{}})");
}

TEST_CASE("a failure to run a tool is a result that the model can read") {
  const auto broken = [](const std::string&, const Json&, const std::stop_token&) -> Json {
    throw Error(ErrorCode::kUnavailable, "no service");
  };
  CHECK(converse(kCall, broken).at(0)["result"].dump() ==
        R"({"content":[{"type":"text","text":"no service"}],"isError":true})");
}

TEST_CASE("a cancelled call is stopped and gets no response") {
  bool stopped = false;
  const auto wait_for_stop = [&](const std::string&, const Json&, const std::stop_token& stop) {
    std::latch fired(1);
    const std::stop_callback on_stop(stop, [&] { fired.count_down(); });
    fired.wait();
    stopped = true;
    return Json();
  };
  const std::string cancel =
      R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}})";
  CHECK(converse(std::string(kCall) + "\n" + cancel, wait_for_stop).empty());
  CHECK(stopped);
}

}  // namespace
}  // namespace hutch::api
