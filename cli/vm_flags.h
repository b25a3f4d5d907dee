#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/input.h"
#include "cli/command_line.h"
#include "cli/domain_flags.h"
#include "cli/foreground.h"
#include "cli/monitor_flags.h"
#include "cli/serving.h"
#include "cli/site_flags.h"
#include "sandbox/home_impl.h"
#include "service/fleet/requests.h"

namespace hutch::cli {

// The command line of a `hutch vm` that runs a sandbox, to serve it or for a batch job.
class VmFlags {
 public:
  // Parses the line. Throws UsageError, also for what is wrong in the file of --config.
  explicit VmFlags(CommandLine& line);

  // The body of a create, and what was read from it.
  const api::Input& settings() const { return settings_.value(); }
  const CreateRequest& request() const { return request_; }

  // Opens the device of --tap, if there is one.
  Home::Backends backends() const;

  Readiness readiness;
  MonitorFlags monitors;
  SiteFlags site;

  struct Serving {
    Serving(CommandLine& line, Json& body);

    std::optional<std::string> socket;
    bool ephemeral = false;
    bool last_save = false;
    std::optional<DomainFlags> previews;
  };
  std::optional<Serving> serving;

  struct Job {
    explicit Job(CommandLine& line);

    ForegroundCommand command;
    std::vector<std::string> argv;
    std::vector<std::string> copy_in;
    std::vector<std::string> copy_out;
    std::optional<std::string> usage;
    bool restart = false;
  };
  std::optional<Job> job;

 private:
  void read_request(Json body);

  std::optional<std::string> name_;
  std::optional<std::string> config_;
  std::optional<std::string> tap_;
  std::optional<std::string> address_;
  std::optional<std::string> router_;
  std::optional<api::Input> settings_;
  CreateRequest request_;
};

}  // namespace hutch::cli
