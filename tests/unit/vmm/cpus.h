#pragma once

#include <algorithm>
#include <functional>

#include "vmm/x86/cpu_features.h"

// What KVM_GET_SUPPORTED_CPUID might give.

namespace hutch::vmm {

inline CpuidTable cpu_with_every_bit() {
  CpuidTable table{{.function = 0, .ebx = 0x756e6547, .ecx = 0x6c65746e, .edx = 0x49656e69}};
  for (const FeatureWord& word : feature_words()) {
    if (word.place.in(table) == 0) {
      table.push_back({word.place.leaf, word.place.subleaf, 0, ~0U, ~0U, ~0U, ~0U});
    }
  }
  return table;
}

// A CPU that has the wanted features and no others.
inline CpuidTable cpu_with(const std::function<bool(const Feature&)>& is_wanted) {
  CpuidTable table = cpu_with_every_bit();
  for (const FeatureWord& word : feature_words()) {
    const auto entry = std::ranges::find_if(table, [&](const kvm_cpuid_entry2& candidate) {
      return candidate.function == word.place.leaf && candidate.index == word.place.subleaf;
    });
    uint32_t& bits = (*entry).*word.place.word;
    bits = 0;
    for (const Feature& feature : word.features) {
      bits |= uint32_t{is_wanted(feature)} << feature.bit;
    }
  }
  return table;
}

inline CpuidTable cpu_without(std::initializer_list<std::string_view> names) {
  return cpu_with(
      [&](const Feature& feature) { return std::ranges::count(names, feature.name) == 0; });
}

}  // namespace hutch::vmm
