#include "service/cluster/cpu_class.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace hutch::cli {

int cpu_class(CommandLine& line) {
  std::optional<std::string> file;
  line.option("--cluster", "FILE", file, "At the CPU baseline of this cluster");
  line.parse();

  const uint8_t level = file ? read_cluster_file(*file).cpu_level : 0;
  print(cluster::host_cpu_class(level) + "\n");
  return 0;
}

}  // namespace hutch::cli
