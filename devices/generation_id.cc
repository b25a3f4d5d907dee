#include "devices/generation_id.h"

#include "base/random.h"

namespace hutch::devices {

void GenerationId::generate() {
  fill_random(place_);
}

void GenerationId::renew() {
  generate();
  line_.signal();
}

}  // namespace hutch::devices
