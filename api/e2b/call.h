#pragma once

#include <functional>

#include "api/call.h"
#include "api/e2b/sandboxes.h"
#include "service/fleet/keys.h"

namespace hutch::api::e2b {

class FrontEnd;

// A request to the front end. Inside a sandbox, the parameter {id} comes from the request's token.
class Call : public api::Call {
 public:
  Call(Service& service, FrontEnd& front_end, http::Exchange& exchange, const KeyInfo& key,
       std::map<std::string_view, std::string> parameters, http::Query query)
      : api::Call(service, exchange, key, std::move(parameters), std::move(query), false),
        front_end_(front_end) {}

  FrontEnd& front_end() const { return front_end_; }
  // Of the API key that the call was made with, or that its token was given to.
  const std::string& key_id() const { return key().id; }

  // The SDKs gain fields often, so these ignore the unknown ones.
  Input any_body() { return body(any_fields()); }
  Input any_query() const { return query(any_fields()); }
  std::string_view header(std::string_view name) const;

  // Call it before managed() or sandbox(). Throws kSandboxNotFound unless the sandbox was made
  // through the front end, and its timeout has not ended it.
  SandboxView find_sandbox();
  const SandboxView& view() const { return view_.value(); }
  // Whether the error came of the sandbox's end or pause. A stream is then cut, since that is what
  // makes the SDKs ask about the sandbox.
  bool has_lost_sandbox(const Error& error);

  // The user whom the request names, or else the template's.
  std::string guest_user() const;
  // As in E2B, they have root's permissions, and new ones belong to guest_user().
  GuestFiles guest_files();
  // A relative path starts at the user's home, and an empty one is the template's folder.
  std::string guest_path(const std::optional<std::string>& path) const;

  // The one message of a Connect stream that the server answers with many.
  Input only_message();
  // Answers with the envelopes that `send` writes to the exchange. What it throws ends the stream.
  void stream_messages(std::string_view keep_alive, const std::function<void()>& send);

 private:
  FrontEnd& front_end_;
  std::optional<SandboxView> view_;
};

}  // namespace hutch::api::e2b
