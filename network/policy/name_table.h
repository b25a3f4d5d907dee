#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "network/address.h"

namespace hutch::network {

// Remembers which names the gateway resolved to which addresses, for one sandbox. Programs keep an
// address long past its TTL, so entries do not expire: the oldest is evicted when the table is
// full.
class NameTable {
 public:
  static constexpr size_t kCapacity = 4096;
  // Bounds the cost of judging a connection, which tries every name of its address.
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
