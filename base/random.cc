#include "base/random.h"

#include <fmt/format.h>
#include <sys/random.h>

#include <vector>

#include "base/fail.h"

namespace hutch {

void fill_random(MutableBytes buffer) {
  while (!buffer.empty()) {
    const auto get = [&] { return ::getrandom(buffer.data(), buffer.size(), 0); };
    buffer = buffer.subspan(check(retry_interrupted(get), "get random bytes"));
  }
}

std::string random_id(size_t byte_count) {
  std::vector<unsigned char> bytes(byte_count);
  fill_random(std::as_writable_bytes(std::span(bytes)));
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace hutch
