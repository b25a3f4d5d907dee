#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "api/tools/definitions.h"
#include "http/json.h"

// The Model Context Protocol, apart from its transports (stdio.cc and routes.cc). Revision
// 2026-07-28 puts the version in each request and has no sessions. The earlier revisions begin with
// `initialize`. Both kinds are served.

namespace hutch::api {

using http::Json;

// JSON-RPC's error codes, and MCP's.
inline constexpr int kParseError = -32700;
inline constexpr int kInvalidRequest = -32600;
inline constexpr int kMethodNotFound = -32601;
inline constexpr int kInvalidParams = -32602;
inline constexpr int kHeaderMismatch = -32020;
inline constexpr int kUnsupportedVersion = -32022;

// A string's text, and otherwise "".
std::string_view text_of(const Json& value);

Json rpc_error(const Json& id, int code, std::string_view message);
bool is_mcp_version(std::string_view version);
// Whether a client of this version begins with `initialize`.
bool has_handshake(std::string_view version);

// A JSON-RPC request or notification from a client, parsed and checked.
class McpMessage {
 public:
  explicit McpMessage(std::string_view text, ToolSet tools = ToolSet::kDefault);

  // What its client is offered.
  ToolSet tools() const { return tools_; }

  // Null for a notification.
  const Json& id() const { return json_["id"]; }
  std::string_view method() const { return text_of(json_["method"]); }
  const Json& params() const { return json_["params"]; }
  // The protocol version in the request's `_meta`. Empty for a client that uses `initialize`.
  std::string_view version() const;

  // The JSON-RPC error to answer with, if the message is malformed.
  const std::optional<Json>& defect() const { return defect_; }
  // Whether this is a valid tool call. No other request is slow or needs a sandbox.
  bool runs_tool() const;

 private:
  std::optional<Json> find_defect() const;

  ToolSet tools_;
  Json json_;
  std::optional<Json> defect_;
};

// What a transport supplies so that answer_mcp() can run a tool.
struct McpTools {
  using Run = std::function<Json(const std::string& name, const Json& arguments)>;

  Run run;
  // Sends a progress notification, if set. It is called on another thread, while `run` is under
  // way.
  std::function<void(const Json& notification)> notify;
};

// The response to a well-formed request.
Json answer_mcp(const McpMessage& request, const McpTools& tools);

// The tool calls under way, so that `notifications/cancelled` can find them.
class McpCalls {
 public:
  // Registers one tool call for as long as the Entry lives.
  class Entry {
   public:
    Entry(McpCalls& calls, std::string_view session, const Json& id);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    std::stop_source& stop() const { return position_->second; }

   private:
    McpCalls& calls_;
    std::multimap<std::string, std::stop_source>::iterator position_;
  };

  // If the notification is a cancellation, stops the call that it names.
  void handle_notification(std::string_view session, const McpMessage& notification);

 private:
  std::mutex mutex_;  // Guards calls_.
  std::multimap<std::string, std::stop_source> calls_;
};

}  // namespace hutch::api
