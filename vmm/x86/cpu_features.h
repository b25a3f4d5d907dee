#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "vmm/kvm/kvm.h"

// The CPU features that Hutch knows. A guest is offered no other, so a new CPU or a new KVM cannot
// give it state that a save would leave out.

namespace hutch::vmm {

// When a new guest is told of a feature that its host has.
enum class Offer : uint8_t {
  // Only with no baseline.
  kHost,
  // With any baseline. Hosts of one vendor do not differ in these, save where a comment says so.
  kAlways,
  // With this level of the x86-64 psABI (table 3.1) or a higher one, which need the feature.
  kV2 = 2,
  kV3 = 3,
  kV4 = 4,
  // A guest that the first release booted may have been told of it.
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
  // Whether a guest may fault on a host that lacks one of these. The rest are hints.
  bool is_needed = true;
  std::vector<Feature> features;
};

std::span<const FeatureWord> feature_words();

// Of the known features that the table has.
std::vector<std::string_view> feature_names(const CpuidTable& table);

}  // namespace hutch::vmm
