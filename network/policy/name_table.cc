#include "network/policy/name_table.h"

#include <ranges>

namespace hutch::network {
namespace {

auto entries_of(const auto& names, const Address& address) {
  return std::ranges::subrange(names.lower_bound({address, 0}),
                               names.upper_bound({address, UINT64_MAX}));
}

}  // namespace

void NameTable::add(const Address& address, const std::string& name) {
  size_t count = 0;
  for (const auto& [key, known] : entries_of(names_, address)) {
    if (known == name || ++count == kMaxNamesPerAddress) {
      remove(key.second);
      break;
    }
  }
  if (by_age_.size() == kCapacity) {
    remove(by_age_.rbegin()->first);
  }
  names_.emplace(std::pair(address, next_age_), name);
  by_age_.emplace(next_age_, address);
  --next_age_;
}

std::vector<std::string> NameTable::names_of(const Address& address) const {
  std::vector<std::string> names;
  for (const auto& [key, name] : entries_of(names_, address)) {
    names.push_back(name);
  }
  return names;
}

void NameTable::remove(Age age) {
  names_.erase({by_age_.extract(age).mapped(), age});
}

}  // namespace hutch::network
