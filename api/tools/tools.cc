#include "api/tools/tools.h"

#include <map>

#include "api/service.h"
#include "base/fail.h"
#include "base/linked_stop.h"
#include "base/ticker.h"
#include "hutch/processes.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/previews.h"

namespace hutch::api {

namespace {

Json preview_tool(const ToolCall& call) {
  const std::optional<int64_t> given = call.input.integer("port", 1, UINT16_MAX);
  if (!given) {
    call.input.refuse("port", "is required");
  }
  const auto port = static_cast<uint16_t>(*given);
  const PreviewSite& site = call.service.preview_site();
  Previews& previews = call.service.fleet().previews();
  // A model does not change whether a preview is public.
  const std::vector<Preview> known = previews.list(call.managed);
  const auto found = std::ranges::find(known, port, &Preview::port);
  const Preview preview = found != known.end() ? *found : previews.open(call.managed, port, false);
  Json result = text_result(site.origin_of(preview.label) + "/");
  try {
    call.sandbox.connect_to_port(port, call.stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable) {
      throw;
    }
    add_note(result, fmt::format("Nothing listens on port {} yet.", port));
  }
  return result;
}

bool model_can_fix(ErrorCode code) {
  using enum ErrorCode;
  return code == kInvalidArgument || code == kLimitExceeded || code == kUnsupported ||
         code == kFileNotFound || code == kIsDirectory || code == kNotDirectory ||
         code == kAlreadyExists || code == kPermissionDenied || code == kNoSpace ||
         code == kProcessNotFound || code == kConflict;
}

// What a model can do about an error that the guest's files gave.
std::string_view advice_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kPermissionDenied:
      return ". Use sudo with runtime_exec.";
    case ErrorCode::kIsDirectory:
      return ". Give a file's path; runtime_list_files lists a directory.";
    case ErrorCode::kNotDirectory:
      return ". It is a file, or has one on its way; runtime_read_file reads a file.";
    default:
      return "";
  }
}

Json run_named_tool(std::string_view name, const ToolCall& call) {
  static const std::map<std::string_view, Json (*)(const ToolCall&)> kTools{
      {"runtime_exec", exec_tool},
      {"runtime_read_file", read_file_tool},
      {"runtime_write_file", write_file_tool},
      {"runtime_list_files", list_files_tool},
      {"runtime_edit_file", edit_file_tool},
      {"runtime_search_files", search_files_tool},
      {"runtime_find_files", find_files_tool},
      {"runtime_read_job", read_job_tool},
      {"runtime_stop_job", stop_job_tool},
      {"runtime_preview", preview_tool},
      {"runtime_run_code", run_code_tool},
  };
  return kTools.at(name)(call);
}

}  // namespace

std::chrono::milliseconds ToolCall::time_left() const {
  return std::max<std::chrono::milliseconds>(
      std::chrono::ceil<std::chrono::milliseconds>(answer_by - Clock::now()),
      std::chrono::seconds(2));
}

bool ToolCall::finish_in_time(const std::string& process, const Work& work) const try {
  std::stop_source late;
  const LinkedStop either(stop, late.get_token());
  std::optional<Ticker> clock;
  work(either.token(), [&] { clock.emplace(time_left(), [&] { late.request_stop(); }); });
  return true;
} catch (const Error& error) {
  if (error.code() == ErrorCode::kCancelled && stop.stop_requested()) {
    kill_if_running(process);
  } else if (error.code() == ErrorCode::kCancelled) {
    return false;
  }
  throw;
}

void ToolCall::kill_if_running(const std::string& process) const try {
  if (sandbox.status().state == SandboxState::kRunning) {
    sandbox.processes().kill(process, service.cleanup_stop_token());
  }
} catch (const Error&) {
  return;  // The process never started, or its sandbox has ended.
}

Json run_tool(Service& service, ManagedSandbox& managed, std::string_view name, Json arguments,
              Deadline answer_by, const std::stop_token& stop) {
  if (!is_tool(name, ToolSet::kAll)) {
    throw Error(ErrorCode::kNotFound, no_such_tool(name, ToolSet::kAll));
  }
  const ManagedSandbox::Use use(managed);
  Sandbox& sandbox = managed.sandbox();
  if (sandbox.status().state == SandboxState::kCrashed) {
    sandbox.wake();
  }
  Json result;
  try {
    result = run_named_tool(
        name, {service, managed, sandbox, Input(std::move(arguments), arguments_of_tool(name)),
               answer_by, stop});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSandboxCrashed) {
      sandbox.wake();
      result =
          tool_error("The sandbox went down during this call, which may have had some effect.");
    } else if (model_can_fix(error.code())) {
      result = tool_error(std::string(error.what()).append(advice_for(error.code())));
    } else {
      throw;
    }
  }
  if (const std::optional<std::string> loss = managed.take_unreported_loss()) {
    add_note(result, "The sandbox was restarted: " + *loss);
  }
  return result;
}

}  // namespace hutch::api
