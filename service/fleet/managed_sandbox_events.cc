// The part of ManagedSandbox that tells the log and the record of events what has happened.

#include "base/text.h"
#include "hutch/process_types.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// So that a guest that scans cannot quickly push the tenant's older denials out of the record.
constexpr size_t kDenialsPerMinute = 60;

// Only here is it known where the value of a word NAME=VALUE ends, whatever quotes it holds. So
// such values are added to `hidden`.
std::string line_of(const Command& command, std::vector<HiddenValue>& hidden) {
  constexpr std::string_view kNeedsQuotes = " \t\n\"'\\$`;&|<>()*?";
  std::string line = command.shell.substr(0, kMaxTextToRedact);
  for (const std::string& word : command.argv) {
    const size_t name_end = word.find_first_of(std::string(kNeedsQuotes) + "=");
    const bool is_script = line.ends_with(" -c") || line.ends_with(" -lc");
    const bool is_bare = !word.empty() && word.find_first_of(kNeedsQuotes) == std::string::npos;
    if (!is_bare && !is_script && name_end != 0 && name_end < word.size() &&
        word[name_end] == '=') {
      hidden.push_back({word.substr(0, name_end), word.substr(name_end + 1)});
    }
    // Unlike shell_quoted(), this leaves each value as it is, for redact() to find.
    line += fmt::format("{0}{1}{2}{1}", line.empty() ? "" : " ", is_bare ? "" : "'", word);
  }
  return line;
}

std::string_view name_of_mode(network::Mode mode) {
  using enum network::Mode;
  return mode == kPublic ? "public" : mode == kAllowList ? "allow-list" : "none";
}

// The event of a reboot follows its wake too, but with another reason.
bool is_crashed_in_record(Events& events, const std::string& id, const std::string& reason) try {
  const EventPage last = events.find(
      {.sandbox_id = id, .types = {"woke", "crashed"}, .is_newest_first = true, .limit = 1});
  return !last.events.empty() && last.events[0].details == EventDetails{{"reason", reason}};
} catch (const Error&) {
  return false;
}

}  // namespace

void ManagedSandbox::log_event(std::string_view event, const std::string& reason,
                               LogLevel level) const {
  parts_.metrics.count(event);
  if (reason.empty()) {
    parts_.log(level, event, {{"sandbox", id_}});
  } else {
    parts_.log(level, event, {{"sandbox", id_}, {"reason", reason}});
  }
}

void ManagedSandbox::record_event(EventType type, EventDetails details,
                                  std::vector<HiddenValue> variables) const {
  for (const auto& [name, value] : environment_) {
    variables.push_back({name, value});
  }
  std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
  parts_.events.record(
      type,
      {.tenant = tenant_, .sandbox_id = id_, .sandbox_name = name_, .details = std::move(details)},
      std::move(variables));
}

void ManagedSandbox::change_network(const std::function<void(network::Settings&)>& edit) {
  const Use use(*this);
  EventDetails details;
  sandbox_->change_network([&](network::Settings& settings) {
    edit(settings);
    details = {{"network", std::string(name_of_mode(settings.mode))},
               {"allow", join(settings.allow, ", ")},
               {"deny", join(settings.deny, ", ")},
               {"secrets", join(settings.secrets, ", ")}};
  });
  record_event(EventType::kChanged, std::move(details));
}

void ManagedSandbox::note_pause(PauseReason reason) const {
  const std::string name(pause_reason_name(reason));
  log_event("paused", name);
  record_event(EventType::kPaused, {{"reason", name}});
}

void ManagedSandbox::note_command(const Command& command) const {
  std::vector<HiddenValue> variables;
  const std::string line = line_of(command, variables);
  for (const std::string& entry : command.environment) {
    const size_t equals = entry.find('=');
    variables.push_back({entry.substr(0, equals), entry.substr(equals + 1)});
  }
  record_event(
      EventType::kRan,
      {{"command", line}, {"process", command.id}, {"cwd", command.cwd}, {"user", command.user}},
      std::move(variables));
}

void ManagedSandbox::note_denial(const network::Denial& denial) {
  if (const Deadline now = parts_.host_clock.now(); now >= denials_counted_until_) {
    denials_counted_until_ = now + std::chrono::minutes(1);
    denials_counted_ = 0;
  }
  if (++denials_counted_ <= kDenialsPerMinute) {
    record_event(EventType::kDenied, {{"protocol", denial.protocol},
                                      {"name", denial.name},
                                      {"address", denial.address},
                                      {"port", denial.port == 0 ? "" : std::to_string(denial.port)},
                                      {"reason", denial.reason},
                                      {"count", std::to_string(denial.count)}});
  } else if (denials_counted_ == kDenialsPerMinute + 1) {
    record_event(EventType::kDenied,
                 {{"reason", "there are more denials, which for a minute are not recorded"}});
  }
}

// A guest that reboots, or that is woken at once after a crash, is never seen as crashed.
void ManagedSandbox::note_crash(const SandboxStatus& status) {
  const std::optional<SandboxState> last_state = std::exchange(last_seen_state_, status.state);
  const bool has_new_loss = std::exchange(last_seen_loss_, status.loss) != status.loss;
  if (last_state == SandboxState::kCrashed) {
    return;
  }
  if (status.state == SandboxState::kCrashed) {
    log_event("crashed", status.reason, LogLevel::kWarning);
    // It may have crashed under an earlier service, or while there was none.
    if (last_state || !is_crashed_in_record(parts_.events, id_, status.reason)) {
      record_event(EventType::kCrashed, {{"reason", status.reason}});
    }
    // A cluster's runner does not call after_run for a crash until the next run begins.
    needs_metering_ = true;
  } else if (has_new_loss) {
    record_event(EventType::kCrashed, {{"reason", status.loss}});
  }
}

}  // namespace hutch
