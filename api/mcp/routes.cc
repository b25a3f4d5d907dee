#include <mutex>

#include "api/access.h"
#include "api/call.h"
#include "api/mcp/protocol.h"
#include "api/mcp/query.h"
#include "api/routes.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "base/random.h"
#include "service/fleet/sessions.h"

// MCP's Streamable HTTP transport. With ?name=, every client works in the sandbox of that name.
// A key for one sandbox names that one. Otherwise each session gets a fresh sandbox at its first
// tool call: see Sessions.

namespace hutch::api {

namespace {

// How long a session's sandbox outlives its latest request. The idle pause covers most of that.
constexpr std::chrono::hours kSessionLease(24);

std::string_view header(Call& call, std::string_view name) {
  return call.exchange().request().headers.find(name).value_or("");
}

McpQuery read_wanted(Call& call) {
  McpQuery wanted = read_mcp_query(call.raw_query());
  if (const std::optional<std::string>& own = call.key().limits.sandbox) {
    const auto named = call.fleet().try_find(call.tenant(), wanted.sandbox.name.value_or(*own));
    if (wanted.sandbox.name && (!named || named->id() != own)) {
      refuse_key(call.fleet(), call.key(),
                 fmt::format("this API key is only for sandbox {}", *own));
    }
    wanted.sandbox.name = own;
  }
  if (!wanted.sandbox.name) {
    wanted.sandbox.lease = kSessionLease;
    wanted.sandbox.labels["mcp"] = "session";
  }
  return wanted;
}

std::string session_id(Call& call) {
  const std::string_view session = header(call, "Mcp-Session-Id");
  if (session.empty()) {
    fail(ErrorCode::kInvalidArgument, "the Mcp-Session-Id that `initialize` gave is missing");
  }
  return std::string(session);
}

// An unknown session gives a 404, which tells an MCP client to start a new session.
void renew_session(Call& call) {
  const std::string id = call.fleet().sessions().sandbox_of(call.tenant(), session_id(call));
  if (id.empty()) {
    return;
  }
  const std::shared_ptr<ManagedSandbox> managed = call.fleet().find(call.tenant(), id);
  if (managed->info().lease) {
    managed->extend_lease(std::nullopt);
  }
}

std::shared_ptr<ManagedSandbox> session_sandbox(Call& call, const CreateRequest& wanted) {
  Fleet& fleet = call.fleet();
  const auto create = [&] { return fleet.create(call.tenant(), wanted, call.stop_token())->id(); };
  return fleet.find(call.tenant(),
                    fleet.sessions().obtain_sandbox(call.tenant(), session_id(call), create));
}

std::shared_ptr<ManagedSandbox> named_sandbox(Call& call, const CreateRequest& wanted) {
  return call.service().options().single_sandbox || call.key().limits.sandbox
             ? call.fleet().find(call.tenant(), wanted.name.value_or(""))
             : call.fleet().get_or_create(call.tenant(), wanted, call.stop_token()).managed;
}

// A proxy may route by these headers, so they must agree with the body.
std::optional<Json> find_header_defect(Call& call, const McpMessage& request) {
  const std::string_view version = header(call, "MCP-Protocol-Version");
  if (request.version().empty()) {
    if (version.empty() || has_handshake(version) || request.method() == "initialize") {
      return std::nullopt;
    }
    return is_mcp_version(version)
               ? rpc_error(request.id(), kInvalidParams,
                           "_meta lacks io.modelcontextprotocol/protocolVersion")
               : rpc_error(request.id(), kInvalidRequest,
                           "that MCP-Protocol-Version is not supported");
  }
  const std::string_view tool = text_of(request.params()["name"]);
  const std::string_view named = header(call, "Mcp-Name");
  const bool names_agree = request.method() != "tools/call" || named == tool ||
                           named == "=?base64?" + http::to_base64(tool) + "?=";
  if (version != request.version() || header(call, "Mcp-Method") != request.method() ||
      !names_agree) {
    return rpc_error(request.id(), kHeaderMismatch,
                     "MCP-Protocol-Version, Mcp-Method and Mcp-Name must match the body");
  }
  return std::nullopt;
}

std::string session_key(Call& call) {
  return fmt::format("{} {}", call.tenant().name, header(call, "Mcp-Session-Id"));
}

// Answers with server-sent events: progress, and then the result.
void stream_answer(Call& call, const McpMessage& request, const McpTools::Run& run,
                   const std::stop_token& cancelled) {
  http::Exchange& exchange = call.exchange();
  call.begin("text/event-stream", {{"Cache-Control", "no-cache"}});
  exchange.keep_alive(":\n\n");
  const auto send_message = [&](const Json& message) {
    if (!cancelled.stop_requested()) {
      exchange.write("event: message\ndata: " + message.dump() + "\n\n");
    }
  };
  send_message(answer_mcp(request, {run, send_message}));
  exchange.finish();
}

void run_tool_call(Call& call, const McpMessage& request,
                   const std::function<std::shared_ptr<ManagedSandbox>()>& obtain_sandbox) {
  const McpCalls::Entry entry(call.service().mcp_calls(), session_key(call), request.id());
  const std::stop_callback on_leave(call.stop_token(), [&] { entry.stop().request_stop(); });
  const Deadline answer_by = Clock::now() + kLongestToolCall;
  const auto run = [&](const std::string& name, const Json& arguments) {
    return run_tool(call.service(), *obtain_sandbox(), name, arguments, answer_by,
                    entry.stop().get_token());
  };
  // Only a command gets a stream, for its progress. Clients limit the size of an event, and an
  // image from runtime_read_file could exceed that limit.
  if (text_of(request.params()["name"]) == "runtime_exec") {
    stream_answer(call, request, run, entry.stop().get_token());
  } else {
    call.keep_alive();
    call.reply(answer_mcp(request, {run}));
  }
}

void begin_session(Call& call, const McpMessage& request, const CreateRequest& wanted) {
  check_request(wanted);
  // With a named sandbox, the session id only keeps different clients' request ids apart.
  const std::string session =
      wanted.name ? random_id(16) : call.fleet_to_add_to().sessions().begin(call.tenant());
  call.reply(answer_mcp(request, {}), 200, {{"Mcp-Session-Id", session}});
}

void send_mcp_message(Call& call) {
  const McpQuery query = read_wanted(call);
  const CreateRequest& wanted = query.sandbox;
  const McpMessage message(call.json_text(), query.tools);
  if (!message.defect() && message.id().is_null()) {
    if (!header(call, "Mcp-Session-Id").empty()) {
      call.service().mcp_calls().handle_notification(session_key(call), message);
    }
    call.reply_empty(202);
    return;
  }
  const bool is_stateless = !message.version().empty();
  if (is_stateless && !wanted.name) {
    // This error code is not one that revision 2026-07-28 defines, so a client that also speaks an
    // older revision falls back to `initialize`.
    call.reply(rpc_error(message.id(), kInvalidRequest,
                         "a fresh sandbox needs a session: begin with `initialize`, or add "
                         "?name=NAME to the URL"),
               400);
    return;
  }
  if (const auto defect = message.defect() ? message.defect() : find_header_defect(call, message)) {
    call.reply(*defect, 400);
    return;
  }
  if (message.method() == "initialize" && !is_stateless) {
    begin_session(call, message, wanted);
    return;
  }
  if (!wanted.name) {
    renew_session(call);
  }
  if (message.runs_tool()) {
    run_tool_call(call, message, [&] {
      return wanted.name ? named_sandbox(call, wanted) : session_sandbox(call, wanted);
    });
    return;
  }
  const Json response = answer_mcp(message, {});
  const Json& code = response["error"]["code"];
  const bool is_unknown = is_stateless && !code.is_null() && code.integer() == kMethodNotFound;
  call.reply(response, is_unknown ? 404 : 200);
}

void end_mcp_session(Call& call) {
  if (!read_wanted(call).sandbox.name) {
    const std::string id = call.fleet().sessions().end_if_unused(call.tenant(), session_id(call));
    if (!id.empty()) {
      call.fleet().find(call.tenant(), id)->stop();
    }
  }
  call.reply_empty();
}

}  // namespace

Routes mcp_routes() {
  return {
      {"POST", "/v1/mcp", send_mcp_message, Access::kScoped},
      {"DELETE", "/v1/mcp", end_mcp_session, Access::kScoped, kUrgent},
  };
}

}  // namespace hutch::api
