#include "api/mcp/protocol.h"

#include <algorithm>

#include "api/input.h"
#include "api/tools/results.h"
#include "base/format.h"
#include "base/text.h"
#include "base/ticker.h"

namespace hutch::api {

namespace {

constexpr std::string_view kStatelessVersion = "2026-07-28";
constexpr std::string_view kLatestHandshakeVersion = "2025-11-25";
constexpr std::chrono::seconds kProgressInterval(2);
constexpr int64_t kCacheMilliseconds = 3'600'000;

constexpr std::string_view kInstructions =
    "These tools work in a private Linux machine, not on the user's computer. Its files and "
    "background processes last between calls. Relative paths start at the working directory.";

std::vector<std::string> versions() {
  return {std::string(kStatelessVersion), std::string(kLatestHandshakeVersion), "2025-06-18",
          "2025-03-26", "2024-11-05"};
}

Json server_info() {
  return Json::Object{{"name", "hutch"}, {"version", HUTCH_VERSION}};
}

Json introduction() {
  return Json::Object{{"capabilities", Json::Object{{"tools", Json::Object()}}},
                      {"instructions", kInstructions}};
}

Json initialize(const McpMessage& request) {
  const std::string_view wanted = text_of(request.params()["protocolVersion"]);
  Json result = introduction();
  result.set("protocolVersion", has_handshake(wanted) ? wanted : kLatestHandshakeVersion);
  result.set("serverInfo", server_info());
  return result;
}

Json discover() {
  Json result = introduction();
  result.set("supportedVersions", versions());
  return result;
}

// Progress is reported as the time elapsed, since a command has no other measure.
Json call_tool(const McpMessage& request, const McpTools& tools) {
  const Json& token = request.params()["_meta"]["progressToken"];
  std::optional<Ticker> progress;
  if (tools.notify && (token.is<std::string>() || token.is<int64_t>())) {
    progress.emplace(kProgressInterval, [&, seconds = int64_t{0}]() mutable {
      seconds += kProgressInterval.count();
      const Json params = Json::Object{{"progressToken", token},
                                       {"progress", seconds},
                                       {"message", fmt::format("Running for {} s", seconds)}};
      tools.notify(Json::Object{
          {"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
    });
  }
  const Json& arguments = request.params()["arguments"];
  try {
    return tools.run(request.params()["name"].text(),
                     arguments.is_null() ? Json(Json::Object()) : arguments);
  } catch (const std::exception& error) {
    // A client shows a result to the model, which can tell the user. It may hide a JSON-RPC error.
    return tool_error(error.what());
  }
}

std::string call_key(std::string_view session, const Json& id) {
  return fmt::format("{} {}", session, id.dump());
}

}  // namespace

std::string_view text_of(const Json& value) {
  return value.is<std::string>() ? std::string_view(value.text()) : "";
}

Json rpc_error(const Json& id, int code, std::string_view message) {
  return Json::Object{{"jsonrpc", "2.0"},
                      {"id", id},
                      {"error", Json::Object{{"code", code}, {"message", message}}}};
}

bool is_mcp_version(std::string_view version) {
  return std::ranges::count(versions(), version) != 0;
}

bool has_handshake(std::string_view version) {
  return is_mcp_version(version) && version < kStatelessVersion;
}

McpMessage::McpMessage(std::string_view text, ToolSet tools) : tools_(tools) {
  try {
    json_ = Json::parse(text, kJsonLimits);
    defect_ = find_defect();
  } catch (const Error& error) {
    defect_ = rpc_error(nullptr, kParseError, error.what());
  }
}

std::string_view McpMessage::version() const {
  return text_of(params()["_meta"]["io.modelcontextprotocol/protocolVersion"]);
}

std::optional<Json> McpMessage::find_defect() const {
  const bool is_request = id().is<std::string>() || id().is<int64_t>();
  if (text_of(json_["jsonrpc"]) != "2.0" || method().empty() || (!is_request && !id().is_null())) {
    return rpc_error(is_request ? id() : Json(), kInvalidRequest,
                     "expected one JSON-RPC 2.0 request or notification");
  }
  if (!is_request || version().empty()) {
    return std::nullopt;
  }
  if (!is_mcp_version(version())) {
    Json response = rpc_error(id(), kUnsupportedVersion, "Unsupported protocol version");
    Json error = response["error"];
    error.set("data", Json::Object{{"supported", versions()}, {"requested", version()}});
    response.set("error", std::move(error));
    return response;
  }
  if (!params()["_meta"]["io.modelcontextprotocol/clientCapabilities"].is<Json::Object>()) {
    return rpc_error(id(), kInvalidParams,
                     "_meta lacks io.modelcontextprotocol/clientCapabilities");
  }
  return std::nullopt;
}

bool McpMessage::runs_tool() const {
  return !defect_ && !id().is_null() && method() == "tools/call" &&
         is_tool(text_of(params()["name"]), tools_);
}

Json answer_mcp(const McpMessage& request, const McpTools& tools) {
  const std::string_view method = request.method();
  const bool is_stateless = !request.version().empty();
  Json result = Json::Object();
  if (request.runs_tool()) {
    result = call_tool(request, tools);
  } else if (method == "tools/call") {
    return rpc_error(request.id(), kInvalidParams,
                     no_such_tool(text_of(request.params()["name"]), request.tools()));
  } else if (method == "tools/list") {
    result.set("tools", tool_definitions(request.tools()));
  } else if (method == "server/discover" && is_stateless) {
    result = discover();
  } else if (method == "initialize" && !is_stateless) {
    result = initialize(request);
  } else if (method != "ping" || is_stateless) {
    return rpc_error(request.id(), kMethodNotFound,
                     fmt::format("there is no method {}", quote(method.substr(0, 100))));
  }
  if (is_stateless) {
    result.set("resultType", "complete");
    result.set("_meta", Json::Object{{"io.modelcontextprotocol/serverInfo", server_info()}});
  }
  if (is_stateless && !request.runs_tool()) {
    result.set("ttlMs", kCacheMilliseconds);
    result.set("cacheScope", "public");
  }
  return Json::Object{{"jsonrpc", "2.0"}, {"id", request.id()}, {"result", std::move(result)}};
}

McpCalls::Entry::Entry(McpCalls& calls, std::string_view session, const Json& id) : calls_(calls) {
  const std::scoped_lock lock(calls_.mutex_);
  position_ = calls_.calls_.emplace(call_key(session, id), std::stop_source());
}

McpCalls::Entry::~Entry() {
  const std::scoped_lock lock(calls_.mutex_);
  calls_.calls_.erase(position_);
}

void McpCalls::handle_notification(std::string_view session, const McpMessage& notification) {
  if (notification.method() != "notifications/cancelled") {
    return;
  }
  const std::scoped_lock lock(mutex_);
  const auto found = calls_.find(call_key(session, notification.params()["requestId"]));
  if (found != calls_.end()) {
    found->second.request_stop();
  }
}

}  // namespace hutch::api
