#include "tests/fuzz/fuzz.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hutch::fuzz::Input input(std::as_bytes(std::span(data, size)));
  hutch::fuzz::run(input);
  return 0;
}
