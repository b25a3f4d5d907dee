// Runs a fuzz target with no libFuzzer: on the files that are named, or on seeded random inputs.

#include <random>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

namespace {

void run_on(const std::string& bytes) {
  hutch::fuzz::Input input(hutch::to_bytes(bytes));
  hutch::fuzz::run(input);
}

}  // namespace

int main(int argc, char** argv) {
  for (const char* path : std::span(argv, argc).subspan(1)) {
    run_on(hutch::read_file(path));
  }
  for (unsigned seed = 0; argc == 1 && seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(random() % 2048, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    run_on(bytes);
  }
}
