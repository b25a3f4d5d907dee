#include "cli/sandbox_options.h"

namespace hutch::cli {

void add_sandbox_options(CommandLine& line, Json& body) {
  line.option("--cpus", "N", number_field(body, "cpus"), "Virtual CPUs, 1 to 16 (2)");
  line.option("--memory", "SIZE", text_field(body, "memory"), "128MiB to 64GiB (4GiB)");
  line.option("--disk", "SIZE", text_field(body, "disk"), "128MiB to 1TiB (10GiB)");
  line.option("--image", "NAME", text_field(body, "image"), "The root file system (default)");
  line.option("--idle-pause", "SECONDS", number_field(body, "idlePauseSeconds"),
              "Pause after this long unused, or never if 0 (60)");
  line.option("--label", "KEY=VALUE", pair_field(body, "labels"), "Label it; may be repeated");
}

}  // namespace hutch::cli
