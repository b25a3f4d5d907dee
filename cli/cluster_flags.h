#pragma once

#include "cli/command_line.h"
#include "sandbox/home_impl.h"
#include "service/cluster/config.h"

namespace hutch::cli {

// The flags with which `hutch serve` runs its sandboxes on other machines.
class ClusterFlags {
 public:
  explicit ClusterFlags(CommandLine& line);

  // Call after parsing. Refuses flags that do not go together.
  void check(const CommandLine& line) const;
  bool is_used() const { return is_nomad_; }
  // Connects to the cluster's store and to Nomad, and sets the key file in `home`.
  Home::Backends apply(HomeOptions& home) const;

 private:
  bool is_nomad_ = false;
  std::optional<std::string> file_;
  std::optional<std::string> job_template_;
};

// Errors name the file and the field.
cluster::Config read_cluster_file(const Path& path);

}  // namespace hutch::cli
