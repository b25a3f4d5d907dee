#include "bench/report/ratios.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"

namespace hutch::bench {
namespace {

// One of Hutch's metrics over another.
struct OwnRatio {
  std::string_view numerator;
  std::string_view denominator;
  std::string_view description;
  int percentile = 50;
};

constexpr auto kOwnRatios = std::to_array<OwnRatio>({
    {"create_python", "exec_python", "create to Python / warm exec"},
    {"spare_python", "exec_python", "a spare to Python / warm exec"},
    {"exec_python", "spawn_python", "warm exec of Python / in the guest"},
    {"create_true", "create_true", "p99 of create / p50", 99},
    {"create_true", "boot", "create / cold boot"},
    {"wake_old", "wake", "wake after 100 cycles / first wake"},
    {"create_crowded", "create_alone", "create in the crowd / on an empty host"},
    {"create_plugged", "create_unplugged", "create with a network / without"},
});

enum class Bound { kAtMost, kAtLeast };
using enum Bound;

struct Target {
  std::string_view ratio;
  Bound bound;
  double limit;
};

constexpr auto kTargets = std::to_array<Target>({
    {"create_python/exec_python", kAtMost, 1.5},
    {"spare_python/exec_python", kAtMost, 1.15},
    {"exec_python/spawn_python", kAtMost, 1.1},
    {"create_true/create_true", kAtMost, 2},
    {"wake_old/wake", kAtMost, 1.5},
    {"create_crowded/create_alone", kAtMost, 1.2},
    {"create_plugged/create_unplugged", kAtMost, 1.05},
    {"tcp_send/qemu", kAtLeast, 1},
    {"tcp_receive/qemu", kAtLeast, 1},
    {"create_python/qemu", kAtMost, 0.5},
    {"create_python/firecracker", kAtMost, 0.7},
    {"create_unwarmed/firecracker", kAtMost, 0.8},
    {"wake/firecracker", kAtMost, 0.7},
    {"wake_cold/firecracker", kAtMost, 0.7},
    {"fork_10/firecracker", kAtMost, 0.3},
    {"boot/firecracker", kAtMost, 0.9},
    {"own_memory/firecracker", kAtMost, 1},
    {"tcp_send/firecracker", kAtLeast, 1},
    {"tcp_receive/firecracker", kAtLeast, 1},
    {"upload/firecracker", kAtLeast, 1},
    {"download/firecracker", kAtLeast, 1},
    {"disk_write/firecracker", kAtLeast, 1},
    {"disk_read/firecracker", kAtLeast, 1},
    {"disk_random_write/firecracker", kAtLeast, 1},
    {"disk_random_read/firecracker", kAtLeast, 1},
});

Ratio judged(Ratio ratio) {
  const auto* const target = std::ranges::find(kTargets, ratio.name, &Target::ratio);
  if (target != kTargets.end()) {
    const bool is_ceiling = target->bound == kAtMost;
    ratio.target = fmt::format("at {} {}", is_ceiling ? "most" : "least", target->limit);
    ratio.is_met = is_ceiling ? ratio.value <= target->limit : ratio.value >= target->limit;
  }
  return ratio;
}

void add_own_ratios(const Measurements& own, std::vector<Ratio>& ratios) {
  for (const OwnRatio& ratio : kOwnRatios) {
    const Series* const numerator = own.find(ratio.numerator);
    const Series* const denominator = own.find(ratio.denominator);
    if (numerator != nullptr && denominator != nullptr) {
      const double value = numerator->percentile(ratio.percentile) / denominator->percentile(50);
      ratios.push_back(judged({.name = fmt::format("{}/{}", ratio.numerator, ratio.denominator),
                               .description = std::string(ratio.description),
                               .value = value}));
    }
  }
}

void add_peer_ratios(const Measurements& own, const Result& peer, std::vector<Ratio>& ratios) {
  for (const Series& ours : own.all()) {
    const Series* const theirs = peer.measurements.find(ours.metric.name);
    // Each monitor divides its start differently.
    const bool is_phase = ours.metric.name.starts_with("phase_");
    if (theirs != nullptr && theirs->percentile(50) > 0 && !is_phase) {
      const std::string& name = peer.subject.name;
      ratios.push_back(
          judged({.name = fmt::format("{}/{}", ours.metric.name, name),
                  .description = fmt::format("{} / {}", trim(ours.metric.description), name),
                  .value = ours.percentile(50) / theirs->percentile(50)}));
    }
  }
}

}  // namespace

std::vector<Ratio> ratios_of(const std::vector<Result>& results) {
  std::vector<Ratio> ratios;
  const Measurements& own = results.front().measurements;
  add_own_ratios(own, ratios);
  for (size_t index = 1; index < results.size(); ++index) {
    add_peer_ratios(own, results[index], ratios);
  }
  return ratios;
}

}  // namespace hutch::bench
