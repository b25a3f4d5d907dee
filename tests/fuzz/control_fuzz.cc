// The control protocol: a supervisor against a monitor that sends anything, and the reverse.

#include <sys/eventfd.h>

#include <thread>

#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "hutch/error.h"
#include "sandbox/monitor/monitor.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

constexpr uint64_t kMemorySize = 100;

// Answers one request with `stream` in any pipe that came with it, and then `reply`.
void play_monitor(const Fd& socket, const std::string& stream, const std::string& reply) {
  for (const Fd& pipe : receive_packet(socket.get()).value_or(Packet()).fds) {
    write_all(pipe.get(), to_bytes(stream));
  }
  ::send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

// An eventfd that is ready stands for the pidfd of a process that has ended, so no run waits.
std::unique_ptr<MonitorProcess> ended_process(const std::string& log) {
  static const TemporaryFolder temporary;
  static Reaper reaper;
  const RunFolder folder(temporary.path());
  open_file(folder.control_socket(), O_RDONLY | O_CREAT);
  write_all(open_file(folder.monitor_log(), O_WRONLY | O_CREAT | O_TRUNC).get(), to_bytes(log));
  return std::make_unique<MonitorProcess>(ChildProcess{.pidfd = Fd(::eventfd(1, 0))},
                                          CgroupLimits::of_process({}, 0), CloseOnFork(), folder,
                                          reaper);
}

void try_supervisor(Input& input) {
  const vmm::Reply reply{.error = input.one_in(2) ? "" : "no_space",
                         .body = input.one_in(2) ? encode(vmm::Status()) : input.text(20)};
  const std::string stream(input.below(2 * kMemorySize), 'x');
  auto [near, far] = make_socket_pair(SOCK_SEQPACKET);
  const std::jthread monitor_thread(play_monitor, std::move(far), stream,
                                    input.damage(encode(reply)));
  Monitor monitor(ended_process(input.text(input.below(64))), std::move(near));
  if (input.one_in(2)) {
    monitor.status();
    return;
  }
  uint64_t total = 0;
  monitor.save_memory(kMemorySize, [&](Bytes bytes) { total += bytes.size(); });
  require(total <= kMemorySize + kMemorySize / 100);
}

void try_monitor(Input& input) {
  vmm::MachineSpec spec{.boot = vmm::BootSpec(), .restore = vmm::RestoreSpec()};
  spec.file_disks.push_back({.file = make_memory_file("")});
  spec.root_disk.emplace().layers.push_back(make_memory_file(""));
  const std::string message = input.damage(encode(spec));
  std::vector<Fd> fds(input.below(4));
  for (Fd& fd : fds) {
    fd = make_memory_file("");
  }
  Decoder(to_bytes(message), fds).get<vmm::MachineSpec>();
}

}  // namespace

void run(Input& input) {
  try {
    if (input.one_in(3)) {
      try_monitor(input);
    } else {
      try_supervisor(input);
    }
  } catch (const Error& error) {
    require(std::ranges::none_of(std::string_view(error.what()),
                                 [](unsigned char byte) { return byte < ' '; }));
  }
}

}  // namespace hutch::fuzz
