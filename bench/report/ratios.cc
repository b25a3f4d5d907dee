#include "bench/report/ratios.h"

#include <array>

#include "base/format.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

// One of Hutch's metrics over another.
struct OwnRatio {
  std::string_view numerator;
  std::string_view denominator;
  std::string_view description;
};

constexpr auto kOwnRatios = std::to_array<OwnRatio>({
    {"create_command", "exec_command", "create to the command / warm exec"},
    {"spare_command", "exec_command", "a spare to the command / warm exec"},
    {"create_command", "boot", "create / cold boot"},
    {"create_python", "exec_python", "create to Python / warm exec"},
    {"spare_python", "exec_python", "a spare to Python / warm exec"},
    {"exec_python", "spawn_python", "warm exec of Python / in the guest"},
    {"create_true", "boot", "create / cold boot"},
    {"launch_command", "create_command", "launch of a batch job / create"},
    {"launch_python", "create_python", "launch to Python / create"},
    {"launch_true", "create_true", "launch to `true` / create"},
    {"cp_in", "tar_in", "`hutch cp` of small files in / a tar pipe"},
    {"cp_out", "tar_out", "`hutch cp` of small files out / a tar pipe"},
    {"create_cell", "import_pandas", "create to a pandas result / importing pandas"},
    {"e2b_line", "create_line", "create to a shell line, through E2B's API / Hutch's"},
    {"fork_stall", "fork_whole", "the parent's stall / the whole fork"},
    {"rested_memory", "unrested_memory", "a used sandbox's memory after its rest / before"},
    {"wake_old", "wake", "wake after 100 cycles / first wake"},
    {"create_crowded", "create_alone", "create in the crowd / on an empty host"},
    {"create_large", "create_small", "create in a large fleet / in a small one"},
    {"list_large", "list_small", "list of one page in a large fleet / in a small one"},
    {"scrape_large", "scrape_small", "scrape of a large fleet / of a small one"},
    {"create_plugged", "create_unplugged", "create with a network / without"},
});

std::optional<Estimate> estimate_of(const Samples& above, const Samples& below, uint32_t rounds) {
  return ratio_within_run(group_by_round(above.samples, rounds),
                          group_by_round(below.samples, rounds));
}

RatioSet own_ratios(const Result& own, uint32_t rounds) {
  RatioSet set{.title = fmt::format("Ratios within {}", own.name)};
  for (const OwnRatio& ratio : kOwnRatios) {
    const Series* const above = own.measurements.find(ratio.numerator);
    const Series* const below = own.measurements.find(ratio.denominator);
    if (above != nullptr && below != nullptr) {
      set.add(fmt::format("{}/{}", ratio.numerator, ratio.denominator),
              std::string(ratio.description), *above, *below, estimate_of(*above, *below, rounds));
    }
  }
  return set;
}

RatioSet peer_ratios(const Result& own, const Result& peer, uint32_t rounds) {
  RatioSet set{.title = fmt::format("{} / {}", own.name, peer.name)};
  for (const Series& ours : own.measurements.all()) {
    if (const Series* const theirs = peer.measurements.find(ours.metric.name)) {
      set.add(fmt::format("{}/{}", ours.metric.name, peer.name), ours.metric.description, ours,
              *theirs, estimate_of(ours, *theirs, rounds));
    }
  }
  return set;
}

}  // namespace

void RatioSet::add(std::string name, std::string description, const Samples& numerator,
                   const Samples& denominator, const std::optional<Estimate>& estimate) {
  if (estimate) {
    ratios.push_back({.name = std::move(name),
                      .description = std::move(description),
                      .unit = numerator.metric.unit,
                      .numerator = quantile(numerator.samples, 0.5),
                      .denominator = quantile(denominator.samples, 0.5),
                      .estimate = *estimate});
  }
}

void RatioSet::give_verdicts() {
  std::vector<Estimate> estimates;
  for (const Ratio& ratio : ratios) {
    estimates.push_back(ratio.estimate);
  }
  const std::vector<Verdict> verdicts = judge(estimates);
  for (size_t index = 0; index < ratios.size(); ++index) {
    ratios[index].verdict = verdicts[index];
  }
}

std::vector<RatioSet> ratios_of(const Level& level, uint32_t rounds) {
  const Result& own = level.results.front();
  std::vector<RatioSet> sets{own_ratios(own, rounds)};
  for (const Result& peer : std::span(level.results).subspan(1)) {
    sets.push_back(peer_ratios(own, peer, rounds));
  }
  std::erase_if(sets, [](const RatioSet& set) { return set.ratios.empty(); });
  for (RatioSet& set : sets) {
    set.title += clients_suffix(level.clients);
    set.give_verdicts();
  }
  return sets;
}

}  // namespace hutch::bench
