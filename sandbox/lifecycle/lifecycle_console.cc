// The part of Lifecycle that keeps what a guest writes to its serial console.

#include "base/size.h"
#include "hutch/error.h"
#include "sandbox/lifecycle/lifecycle.h"

namespace hutch {
namespace {

constexpr size_t kKeptConsoleSize = 64 * kKiB;

std::string with_earlier_runs(const RunFolder& folder, const std::string& latest) {
  const std::string text = read_file_if_present(folder.console_log()).value_or("") + latest;
  return text.substr(text.size() - std::min(text.size(), kKeptConsoleSize));
}

}  // namespace

std::string Lifecycle::console_log(const std::stop_token& stop) {
  const auto state_lock = take_turn(stop);
  end_run_if_crashed();
  return with_earlier_runs(folder_, console_of_run());
}

std::string Lifecycle::console_of_run() {
  if (monitor_) {
    return monitor_->console();
  }
  const bool has_crashed = status_.state == SandboxState::kCrashed;
  return has_crashed ? read_monitor_log(folder_).value_or(MonitorLog()).console : "";
}

void Lifecycle::keep_console() try {
  if (const std::string latest = console_of_run(); !latest.empty()) {
    replace_file(folder_.console_log(), with_earlier_runs(folder_, latest), Durability::kCached);
  }
} catch (const Error& error) {
  home_->options().log(LogLevel::kWarning, "console_not_kept",
                       {{"sandbox", id_}, {"error", error.what()}});
}

}  // namespace hutch
