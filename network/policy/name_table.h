#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "network/address.h"

namespace hutch::network {

// The addresses that the gateway has resolved names to for one sandbox. Programs keep an address
// long past its TTL, so an entry goes only when newer ones crowd it out.
class NameTable {
 public:
  static constexpr size_t kCapacity = 4096;
  // Each connection is judged under every name of its address.
  static constexpr size_t kMaxNamesPerAddress = 16;

  void add(const Address& address, const std::string& name);

  // The latest first.
  std::vector<std::string> names_of(const Address& address) const;

 private:
  using Age = uint64_t;

  void remove(Age age);

  std::map<std::pair<Address, Age>, std::string> names_;
  std::map<Age, Address> by_age_;
  // Counts down, so that both maps begin with the latest.
  Age next_age_ = UINT64_MAX;
};

}  // namespace hutch::network
