#pragma once

#include "base/file.h"
#include "hutch/hutch.h"
#include "tests/unit/catch.h"
#include "tests/unit/eventually.h"

namespace hutch {

// The tests share the folder in HUTCH_HOME, and so one template.
inline std::shared_ptr<Home> open_home() {
  return std::make_shared<Home>(HomeOptions{
      .path = default_home_path(),
      .assets = Assets::in(executable_directory() / "../.."),
      .id_prefix = "library",
  });
}

inline SandboxOptions minimal() {
  return {.shape = {.cpus = 1, .memory = 256 * kMiB, .image = "minimal"}};
}

inline std::string output_of(Sandbox& sandbox, const std::string& line) {
  const CommandResult result = sandbox.processes().run({.shell = line});
  INFO(line << ": " << result.err.bytes);
  REQUIRE(result.exit.code == 0);
  return result.out.bytes;
}

}  // namespace hutch
