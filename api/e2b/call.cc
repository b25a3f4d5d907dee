#include "api/e2b/call.h"

#include "api/e2b/envelopes.h"
#include "api/e2b/errors.h"
#include "base/fail.h"
#include "base/text.h"
#include "hutch/files.h"
#include "sandbox/labels.h"

namespace hutch::api::e2b {

std::string_view Call::header(std::string_view name) const {
  return exchange().request().headers.find(name).value_or("");
}

SandboxView Call::find_sandbox() {
  if (managed().tenant() == tenant()) {
    managed().end_lease_if_due();
    SandboxInfo info = managed().info();
    if (is_e2b_sandbox(info) && info.status.state != SandboxState::kStopped) {
      return view_.emplace(std::move(info));
    }
  }
  fail(ErrorCode::kSandboxNotFound, "the sandbox {} was not found", quote_name(parameter("id")));
}

bool Call::has_lost_sandbox(const Error& error) {
  return error.code() == ErrorCode::kSandboxNotFound ||
         error.code() == ErrorCode::kSandboxStopped ||
         (view_ && !SandboxView(managed().info()).is_reachable());
}

std::string Call::guest_user() const {
  constexpr std::string_view kScheme = "Basic ";
  std::string user = any_query().text("username").value_or("");
  if (const std::string_view login = header("Authorization");
      user.empty() && login.starts_with(kScheme)) {
    user = http::from_base64(trim(login.substr(kScheme.size())));
    user.erase(std::min(user.find(':'), user.size()));
  }
  return user.empty() ? view().user() : user;
}

GuestFiles Call::guest_files() {
  return sandbox().files().as_user("+" + guest_user()).with_attributes();
}

std::string Call::guest_path(const std::optional<std::string>& path) const {
  const std::string given = path.value_or("").empty() ? view().working_folder() : path.value_or("");
  const bool is_rooted = given.starts_with('/') || given == "~" || given.starts_with("~/");
  return is_rooted ? given : "~/" + given;
}

Input Call::only_message() {
  std::optional<Input> first;
  EnvelopeReader reader([&](const Input& message) { first = first.value_or(message); });
  reader.add(json_text());
  reader.finish();
  if (!first) {
    fail(ErrorCode::kInvalidArgument, "the request has no message");
  }
  return *first;
}

void Call::stream_messages(std::string_view keep_alive, const std::function<void()>& send) {
  exchange().set_timeout(http::kForever);
  begin("application/connect+json");
  exchange().keep_alive(envelope(keep_alive));
  Json error;
  try {
    send();
  } catch (const Error& failure) {
    if (has_lost_sandbox(failure)) {
      throw;
    }
    error = connect_error_json(service().to_client_error(failure));
  }
  exchange().finish(last_envelope(error));
}

}  // namespace hutch::api::e2b
