#pragma once

#include <chrono>

#include "base/io.h"

namespace hutch::cluster {

// The pauses between the attempts of one request. The defaults add up to between 3.5 and 7 seconds,
// which outlasts R2's limit of one write a second to a key, and the election of a Nomad leader.
struct Backoff {
  int attempts = 8;
  std::chrono::milliseconds first_delay{100};
  std::chrono::milliseconds longest_delay{2000};
  // No attempt begins later than this after the first, so attempts that time out are few.
  std::chrono::seconds time_limit{45};

  // The pause after that many failures. It doubles each time, and a random part of up to half is
  // taken off, so that the nodes that one outage has hit do not all come back at once.
  Clock::duration delay(int failures) const;
};

}  // namespace hutch::cluster
