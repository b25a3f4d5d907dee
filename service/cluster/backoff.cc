#include "service/cluster/backoff.h"

#include <algorithm>

#include "base/random.h"

namespace hutch::cluster {

Clock::duration Backoff::delay(int failures) const {
  Clock::duration most = first_delay;
  for (int doubled = 1; doubled < failures && most < longest_delay; ++doubled) {
    most *= 2;
  }
  most = std::min<Clock::duration>(most, longest_delay);
  uint8_t jitter = 0;
  fill_random(mutable_bytes_of(jitter));
  return most - most / 2 * jitter / UINT8_MAX;
}

}  // namespace hutch::cluster
