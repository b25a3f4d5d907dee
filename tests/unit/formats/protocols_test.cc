#include <sys/eventfd.h>

#include <map>
#include <set>

#include "base/temporary_folder.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "sandbox/monitor/monitor.h"
#include "tests/unit/formats/messages.h"
#include "tests/unit/formats/samples.h"

namespace hutch {
namespace {

TEST_CASE("every message starts with the bytes that it was released with") {
  const std::string text = read_sample("messages.txt") + read_sample("messages-control-2.txt");
  std::map<std::string, std::string> released;
  for (const std::string_view line : split(text, '\n')) {
    released.emplace(split(line, ' ').at(0), split(line, ' ').at(1));
  }
  // No supervisor sends this any more, and its number stays unused.
  released.erase("control.Rebase");
  std::map<std::string, std::string> present;
  for_each_message([&](const std::string& name, const std::string& bytes) {
    present[name] = to_hex(to_bytes(bytes));
  });
  const std::set<std::string> grown{"agent.Attach",    "agent.Exited",      "agent.FileStatus",
                                    "agent.Input",     "agent.ProcessList", "agent.Start",
                                    "agent.Started",   "agent.Prepare",     "agent.FileBatch",
                                    "agent.ListFiles", "agent.Stat",        "agent.WriteFile"};
  for (const auto& [name, bytes] : released) {
    INFO(name);
    const bool has_grown = grown.contains(name);
    CHECK((has_grown ? present[name].substr(0, bytes.size()) : present[name]) == bytes);
  }
  CHECK(released.size() > 50);
}

TEST_CASE("the first release's replies to a change of files say that it is not synced") {
  const FileInfo file{.path = "path"};
  CHECK_FALSE(agent::decode_body<agent::FileStatus>(to_bytes(encode(file))).is_synced);
  CHECK_FALSE(agent::decode_body<agent::FilesChanged>({}).is_synced);
  CHECK(agent::decode_body<agent::FileStatus>(to_bytes(encode(file, true))).is_synced);
}

TEST_CASE("an exit from an agent before version 3 has no usage") {
  const ExitStatus exit{.code = 3, .usage = CommandUsage{.peak_memory = 7}};
  CHECK_FALSE(agent::decode_body<agent::Exited>(to_bytes(encode(exit))).status.usage);
  const std::vector<ProcessInfo> processes{{.exit = exit}, {}, {.exit = exit}};
  CHECK_FALSE(
      agent::decode_body<agent::ProcessList>(to_bytes(encode(processes))).processes[2].exit->usage);
  const std::string present = encode(agent::ProcessList{processes});
  CHECK(agent::decode_body<agent::ProcessList>(to_bytes(present))
            .processes[2]
            .exit->usage->peak_memory == 7);
}

TEST_CASE("an agent ignores a field that a later host has appended to a command") {
  const agent::Start start{.command = {.shell = "ls", .id = "step"}, .input = "input"};
  const auto decoded = agent::decode_body<agent::Start>(to_bytes(encode(start, uint64_t{1})));
  CHECK(encode(decoded) == encode(start));
}

vmm::Status status_from_monitor_that_says(const std::string& status) {
  const TemporaryFolder temporary;
  const RunFolder folder(temporary.path());
  open_file(folder.control_socket(), O_RDONLY | O_CREAT);
  Reaper reaper;
  auto [near, far] = make_socket_pair(SOCK_SEQPACKET);
  send_packet(far.get(), to_bytes(encode(vmm::Reply{.body = status})));
  auto process = std::make_unique<MonitorProcess>(ChildProcess{.pidfd = Fd(::eventfd(0, 0))},
                                                  CgroupLimits::of_process({}, 0), CloseOnFork(),
                                                  folder, reaper);
  return Monitor(std::move(process), std::move(near)).status();
}

TEST_CASE("a monitor of the first release is adopted, and one of an unknown version is named") {
  CHECK(status_from_monitor_that_says(encode(uint32_t{1}, uint64_t{7}, true)).generation == 7);

  const vmm::Status later{.version = vmm::kControlVersion + 1};
  const Error error = error_of([&] { status_from_monitor_that_says(encode(later)); });
  CHECK(error.code() == ErrorCode::kUnsupported);
  CHECK(mentions(error, "version " + std::to_string(later.version)));
}

}  // namespace
}  // namespace hutch
