#include "api/e2b/template_guest.h"

#include <array>

#include "api/e2b_scripts.h"
#include "api/format.h"
#include "api/lines.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "hutch/files.h"
#include "hutch/processes.h"

namespace hutch::api::e2b {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxLogLine = 8 * kKiB;
constexpr int kSomeProgramsLack = 3;
constexpr auto kLongestWaitForReady = 10min;
constexpr auto kReadyInterval = 500ms;
// E2B waits this long for a start command that has no ready command.
constexpr const char* kDefaultReadyCommand = "sleep 20";

Command root_script(const char* script, const std::vector<std::string>& arguments) {
  Command command{.argv = {"/bin/sh", "-c", script, "sh"}, .cwd = "/", .user = "0"};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

std::string outcome_of(const ExitStatus& exit) {
  return exit.out_of_memory ? "it ran out of memory" : fmt::format("exit status {}", exit.code);
}

}  // namespace

// A login shell's profile sets PATH, so the template's own is set after that.
Command TemplateGuest::login_shell(const std::string& line, const std::string& user) const {
  Command command{.argv = {"/bin/bash", "-l", "-c", line},
                  .cwd = settings_.working_folder.empty() ? "~" : settings_.working_folder,
                  .environment = {"USER=" + user, "LOGNAME=" + user},
                  .user = user};
  for (const auto& [name, value] : settings_.environment) {
    command.environment.push_back(fmt::format("{}={}", name, value));
    if (name == "PATH") {
      command.argv.back() = "PATH=$1; shift; " + line;
      command.argv.insert(command.argv.end(), {"bash", value});
    }
  }
  return command;
}

ExitStatus TemplateGuest::follow(Command command) const {
  ProcessOutput output = sandbox_.processes().stream(std::move(command), stop_);
  output.wake_if_paused();
  std::array lines{LineSplitter(kMaxLogLine), LineSplitter(kMaxLogLine)};
  while (const std::optional<OutputChunk> chunk = output.next()) {
    lines.at(static_cast<size_t>(chunk->stream)).add(chunk->bytes, print_);
  }
  for (LineSplitter& stream : lines) {
    stream.finish(print_);
  }
  return output.exit();
}

void TemplateGuest::run_as_root(const char* script,
                                const std::vector<std::string>& arguments) const {
  const CommandResult result = sandbox_.processes().run(root_script(script, arguments), {}, stop_);
  if (result.exit.code != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: {}", outcome_of(result.exit),
         trim(output_text(result.err, kMaxLogLine)));
  }
}

bool TemplateGuest::provision() const {
  const ExitStatus exit = follow(root_script(kProvisionScript, {}));
  if (exit.code != 0 && exit.code != kSomeProgramsLack) {
    fail(ErrorCode::kInvalidArgument, "the image cannot be made a template ({}): see the log",
         outcome_of(exit));
  }
  return exit.code == 0;
}

void TemplateGuest::run(const std::string& line, const std::string& user) const {
  const ExitStatus exit = follow(login_shell(line, user.empty() ? settings_.user : user));
  if (exit.code != 0) {
    fail(ErrorCode::kInvalidArgument, "failed to run command '{}': {}", line, outcome_of(exit));
  }
}

void TemplateGuest::copy(const Step& step, int archive) const {
  const std::string path = "/var/tmp/copy-" + random_id();
  FileWriter writer = sandbox_.files().as_user("0").create(path, 0600, stop_);
  read_in_chunks(archive, [&](Bytes chunk) { writer.write(to_string_view(chunk)); });
  writer.commit();
  std::string target = step.argument(1);
  if (!target.starts_with('/') && !settings_.working_folder.empty()) {
    target = fmt::format("{}/{}", settings_.working_folder, target);
  }
  std::string owner = step.argument(2).empty() ? settings_.user : step.argument(2);
  if (owner.find(':') == owner.npos) {
    owner += parse_integer<uint32_t>(owner) ? ":" + owner : ":";
  }
  run_as_root(kCopyScript, {path, folder_before_wildcard(step.argument(0)), target, owner,
                            step.argument(3), settings_.user});
}

// As in a Dockerfile, variables are expanded and no command is run.
std::string TemplateGuest::expand(const std::string& value) const {
  if (value.find('$') == value.npos) {
    return value;
  }
  std::string quoted;
  for (size_t index = 0; index < value.size(); ++index) {
    const char letter = value[index];
    const bool is_special =
        letter == '"' || letter == '\\' || letter == '`' || value.compare(index, 2, "$(") == 0;
    quoted.append(is_special ? "\\" : "").push_back(letter);
  }
  Command command = login_shell("", settings_.user);
  command.argv = {"/bin/sh", "-c", fmt::format(R"(printf %s "{}")", quoted)};
  const CommandResult result = sandbox_.processes().run(std::move(command), {}, stop_);
  if (result.exit.code != 0) {
    fail(ErrorCode::kInvalidArgument, "cannot expand {}: {}", quote(value),
         trim(output_text(result.err, kMaxLogLine)));
  }
  return result.out.bytes;
}

void TemplateGuest::set(const Step& step) {
  if (step.type == Step::Type::kUser) {
    run_as_root(R"(id -- "${1%:*}" || useradd --create-home --shell /bin/bash -- "${1%:*}")",
                {settings_.user = expand(step.argument(0))});
  } else if (step.type == Step::Type::kWorkdir) {
    const Path folder = Path("/") / settings_.working_folder / expand(step.argument(0));
    run_as_root(kWorkdirScript, {folder.lexically_normal(), settings_.user});
    settings_.working_folder = folder.lexically_normal();
  } else {
    std::map<std::string, std::string> variables;
    for (size_t index = 0; index < step.arguments.size(); index += 2) {
      variables[step.argument(index)] = expand(step.argument(index + 1));
    }
    variables.merge(settings_.environment);
    settings_.environment = std::move(variables);
  }
}

void TemplateGuest::open_folders() const {
  run_as_root(kOpenFoldersScript, {});
}

void TemplateGuest::start() const {
  const GuestProcesses& processes = sandbox_.processes();
  std::optional<std::string> started;
  std::string ready = settings_.ready_command;
  if (!settings_.start_command.empty()) {
    print_("Running the start command: " + settings_.start_command);
    started = processes.start(login_shell(settings_.start_command, settings_.user), stop_).id;
    ready = ready.empty() ? kDefaultReadyCommand : ready;
  }
  const Deadline deadline = Clock::now() + kLongestWaitForReady;
  for (bool is_ready = ready.empty(); !is_ready;) {
    Command check = login_shell(ready, settings_.user);
    check.timeout_ms = kLongestWaitForReady / 1ms;
    is_ready = follow(std::move(check)).code == 0;
    // The agent would forget a start command that has ended, after enough ready commands.
    if (started && processes.get(*started, stop_).exit) {
      const CommandResult result = processes.wait(*std::exchange(started, std::nullopt), stop_);
      if (result.exit.code != 0) {
        fail(ErrorCode::kInvalidArgument, "the start command failed with {}: {}",
             outcome_of(result.exit), trim(output_text(result.err, kMaxLogLine)));
      }
    }
    if (!is_ready && Clock::now() > deadline) {
      fail(ErrorCode::kInvalidArgument, "the ready command '{}' did not pass in {} minutes", ready,
           kLongestWaitForReady.count());
    }
    HostClock::real().sleep_for(is_ready ? 0ms : kReadyInterval, stop_);
  }
}

}  // namespace hutch::api::e2b
