#pragma once

#include <string>

#include "base/fair_share.h"

namespace hutch::network {

// What one sandbox's traffic may have of the supervisor's descriptors.
class DescriptorShare {
 public:
  // Two sockets, and a pipe for each direction.
  static constexpr size_t kTcpFlow = 6;
  static constexpr size_t kUdpFlow = 1;
  // A timer, and a socket or two.
  static constexpr size_t kLookup = 3;

  static constexpr const char* kUsedUp = "the sandbox has its share of the service's open files";

  // `sandbox` is any name that no other sandbox has.
  DescriptorShare(FairShare& all, std::string tenant, std::string sandbox)
      : all_(all), holder_{std::move(tenant), "traffic", std::move(sandbox)} {}

  const std::string& sandbox() const { return holder_.back(); }
  [[nodiscard]] FairShare::Claim try_claim(size_t count) const {
    return all_.try_claim(holder_, count);
  }

 private:
  FairShare& all_;
  const FairShare::Holder holder_;
};

}  // namespace hutch::network
