#include "bench/peers/peer.h"

#include <poll.h>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch::bench {

void PeerMachine::spawn(const PeerRunFolder& run_folder, const PeerParts& parts,
                        std::vector<std::string> argv, int extra_fd) {
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  Launch launch{.arguments = std::move(argv),
                .fds = {nothing.get(), log_.get(), log_.get(), parts.image.get(),
                        parts.boot.kernel.get(), parts.boot.initramfs.get()},
                .directory = run_folder.folder()};
  if (extra_fd >= 0) {
    launch.fds.push_back(extra_fd);
  }
  run_folder.inside([&] { process_.emplace(launch); });
}

void PeerMachine::require_alive(Deadline until) {
  if (wait_ready(process_.value().pidfd(), POLLIN, until)) {
    fail_with_log(fmt::format("has ended with status {}", process_.value().wait()));
  }
}

void PeerMachine::fail_with_log(std::string_view problem) const {
  fail(ErrorCode::kBootFailed, "the other monitor {}. It printed:\n{}", problem,
       last_lines(log_.get()));
}

std::string version_of(const Peer& peer) {
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  const Fd output = make_memory_file("");
  Launch launch{.arguments = peer.command, .fds = {nothing.get(), output.get(), output.get()}};
  launch.arguments.emplace_back("--version");
  const int status = Child(launch).wait();
  const std::string text = last_lines(output.get());
  if (status != 0) {
    fail(ErrorCode::kInvalidArgument, "{} does not run: {}", launch.arguments.front(), text);
  }
  return text.substr(0, text.find('\n'));
}

}  // namespace hutch::bench
