#pragma once

#include <stop_token>
#include <thread>

namespace hutch {

struct FleetParts;

// Hashes every stored file of a service, slowly and once a day, so that damage is logged while a
// backup still has a good copy.
class Scrubber {
 public:
  explicit Scrubber(FleetParts& parts);

 private:
  void run(const std::stop_token& stop) const;

  FleetParts& parts_;
  std::jthread thread_;
};

}  // namespace hutch
