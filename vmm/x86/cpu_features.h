#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "vmm/kvm/kvm.h"

// The CPU features that Hutch knows. A guest is offered no other, so a new CPU or a new KVM cannot
// give it state that a save would leave out.

namespace hutch::vmm {

// What the CPUID instruction answers, with an entry for each leaf and subleaf.
using CpuidTable = std::vector<kvm_cpuid_entry2>;

// When a new guest is told of a feature that its host has.
enum class Offer : uint8_t {
  // Only when no baseline, such as x86-64-v3, is asked for.
  kHost,
  // With any baseline. Hosts of one vendor do not differ in these, save where a comment says so.
  kAlways,
  // With this level of the x86-64 psABI (table 3.1), which requires the feature, or a higher one.
  kV2 = 2,
  kV3 = 3,
  kV4 = 4,
  // Never. It is listed because a guest that the first release booted may have it.
  kNever,
};

struct Feature {
  // As in /proc/cpuinfo, where that shows it.
  std::string_view name;
  uint8_t bit = 0;
  Offer offer = Offer::kHost;
};

using CpuidRegister = uint32_t kvm_cpuid_entry2::*;

// One register of one leaf.
struct CpuidWord {
  uint32_t leaf = 0;
  uint32_t subleaf = 0;
  CpuidRegister word = nullptr;

  // 0 if the table lacks the leaf.
  uint32_t in(const CpuidTable& table) const;
  bool operator==(const CpuidWord&) const = default;
};

struct FeatureWord {
  CpuidWord place;
  // Whether a guest that was told of one of these features may fault on a host that lacks it. If
  // not, the features are only hints.
  bool is_needed = true;
  std::vector<Feature> features;
};

std::span<const FeatureWord> feature_words();

// The names of the known features that `table` has.
std::vector<std::string_view> feature_names(const CpuidTable& table);

}  // namespace hutch::vmm
