#include "service/emulator/disk_watch.h"

#include <poll.h>

#include <array>
#include <string>

#include "base/io.h"
#include "base/size.h"
#include "hutch/error.h"
#include "hutch/log.h"
#include "service/emulator/link.h"

namespace hutch::emulator {
namespace {

constexpr auto kRetryInterval = std::chrono::seconds(1);

// What QEMU sends until the deadline, cut off after about a mebibyte.
std::string listen_until(int monitor, Deadline deadline, const std::stop_token& stop) {
  std::string text;
  while (Clock::now() < deadline && wait_ready(monitor, POLLIN, deadline, stop)) {
    std::array<std::byte, 4 * kKiB> piece{};
    const size_t size = read_some(monitor, piece);
    if (size == 0) {
      throw Error(ErrorCode::kDisconnected, "QEMU has ended");
    }
    if (text.size() < kMiB) {
      text += to_string_view(Bytes(piece).first(size));
    }
  }
  return text;
}

}  // namespace

DiskWatch::DiskWatch(Fd monitor)
    : monitor_(std::move(monitor)),
      thread_(start_without_signals(std::bind_front(&DiskWatch::watch, this))) {}

void DiskWatch::watch(const std::stop_token& stop) try {
  send_all(monitor_.get(), to_bytes(R"({"execute": "qmp_capabilities"})"));
  bool was_stopped = false;
  while (true) {
    // Events are not enough, since QEMU may have stopped before it began to send them.
    send_all(monitor_.get(), to_bytes(R"({"execute": "query-status"} {"execute": "query-block"})"));
    const std::string said = listen_until(monitor_.get(), Clock::now() + kRetryInterval, stop);
    const auto says = [&](const char* words) { return said.find(words) != std::string::npos; };
    if (!says(R"("status": )")) {
      continue;
    }
    const bool is_stopped = says(R"("status": "io-error")") || says(R"("event": "STOP")");
    is_waiting_for_room_ = says(R"("io-status": "nospace")") || says(R"("nospace": true)");
    if (is_stopped) {
      send_all(monitor_.get(), to_bytes(R"({"execute": "cont"})"));
    }
    if (is_stopped && !was_stopped) {
      const char* const reason = is_waiting_for_room_ ? "the disk is full" : "a write failed";
      Log::to_stderr()(LogLevel::kError, "emulated_host_waits", {{"reason", reason}});
    } else if (was_stopped && !is_stopped) {
      has_waited_ = true;
      Log::to_stderr()(LogLevel::kInfo, "emulated_host_goes_on");
    }
    was_stopped = is_stopped;
  }
} catch (const Error&) {
  // QEMU has ended, or this object is being destroyed.
  is_waiting_for_room_ = false;
}

}  // namespace hutch::emulator
