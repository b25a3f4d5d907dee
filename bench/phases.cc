#include "bench/phases.h"

#include <algorithm>

#include "base/text.h"
#include "hutch/error.h"

namespace hutch::bench {
namespace {

Clock::duration total_of(const StartTimes& times) {
  return times.launch + times.restore + times.prepare;
}

Phases restore_phases(Phase rest, const StartTimes& times) {
  rest.length -= total_of(times);
  return {std::move(rest),
          {"launch", "starting the monitor", times.launch},
          {"restore", "restoring the machine", times.restore},
          {"prepare", "the agent's first answer", times.prepare}};
}

// Empty if the image has no dmesg, or if its user may not read the log.
std::string kernel_log_of(Guest& guest) {
  try {
    return guest.run({"dmesg"});
  } catch (const Error&) {
    return "";
  }
}

Phases boot_phases(Phase rest, const StartTimes& times, Guest& guest) {
  rest.length -= total_of(times);
  Phases phases{std::move(rest),
                {"launch", "starting the monitor", times.launch},
                {"load", "loading the kernel", times.restore}};
  if (const auto until_init = time_until_init(kernel_log_of(guest))) {
    const Clock::duration kernel = std::min(*until_init, times.prepare);
    phases.push_back({"kernel", "the kernel, until it runs init", kernel});
    phases.push_back({"init", "the agent's set-up", times.prepare - kernel});
  } else {
    phases.push_back({"guest", "the kernel and the agent's set-up", times.prepare});
  }
  return phases;
}

}  // namespace

Phases start_phases(const Traits& subject, Guest& guest, Start how, Clock::duration wait) {
  // A spare's monitor started before the request.
  if (how == Start::kSpare || !subject.has_footprints) {
    return {{"request", "the request", wait}};
  }
  const Phase rest{"request", "the rest of the request", wait};
  const StartTimes times = guest.footprint().start;
  return how == Start::kBoot ? boot_phases(rest, times, guest) : restore_phases(rest, times);
}

Phases fork_phases(const Traits& subject, const Guests& copies, Clock::duration wait) {
  if (!subject.has_footprints) {
    return {{"request", "the request", wait}};
  }
  StartTimes slowest;
  for (const std::unique_ptr<Guest>& copy : copies) {
    slowest = std::ranges::max(slowest, copy->footprint().start, {}, total_of);
  }
  return restore_phases({"save", "the save, and the rest of the request", wait}, slowest);
}

Phases with_command(Phases phases, Clock::duration command) {
  phases.push_back({"command", "the command", command});
  return phases;
}

std::optional<Clock::duration> time_until_init(std::string_view kernel_log) {
  for (const std::string_view line : split(kernel_log, '\n')) {
    if (line.starts_with('[') && line.ends_with(" as init process")) {
      const std::vector<std::string_view> stamp = split(line.substr(1, line.find(']') - 1), '.');
      const auto seconds = stamp.size() == 2 ? parse_integer<uint32_t>(stamp[0]) : std::nullopt;
      const auto microseconds = seconds ? parse_integer<uint32_t>(stamp[1]) : std::nullopt;
      if (microseconds) {
        return std::chrono::seconds(*seconds) + std::chrono::microseconds(*microseconds);
      }
    }
  }
  return std::nullopt;
}

}  // namespace hutch::bench
