#include "base/random.h"

#include <sys/random.h>

#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {

void fill_random(MutableBytes buffer) {
  while (!buffer.empty()) {
    const auto get = [&] { return ::getrandom(buffer.data(), buffer.size(), 0); };
    buffer = buffer.subspan(check(retry_interrupted(get), "get random bytes"));
  }
}

std::string random_id(size_t byte_count) {
  std::vector<std::byte> bytes(byte_count);
  fill_random(bytes);
  return to_hex(bytes);
}

}  // namespace hutch
