#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/remote_sandbox.h"
#include "http/json.h"
#include "hutch/fd.h"
#include "hutch/path.h"
#include "hutch/sandbox_types.h"

namespace hutch::bench {

// What a pause saved, in bytes.
struct Saved {
  uint64_t written = 0;
  // All that a service now stores for the guest, apart from its image and template.
  uint64_t stored = 0;
};

// How clients reach a service's guest.
struct Remote {
  client::ServiceAddress address;
  client::RemoteSandbox sandbox;
};

// One machine under measurement. Destroying it ends the machine.
class Guest {
 public:
  using Forker = std::function<std::vector<std::unique_ptr<Guest>>()>;

  virtual ~Guest() = default;

  // Returns the standard output, and throws unless the command succeeds.
  virtual std::string run(const std::vector<std::string>& argv) = 0;

  virtual void write_file(const std::string& path, std::string_view contents) = 0;
  virtual std::string read_file(const std::string& path) = 0;

  virtual Saved pause() = 0;
  // Drops what the pause wrote from the host's page cache.
  virtual void evict() = 0;
  virtual void wake() = 0;
  // Does the untimed set-up for one fork, and returns the function that does the timed part.
  virtual Forker prepare_fork(int count) = 0;

  virtual SandboxFootprint footprint() = 0;
  // A TCP listener on this host, whose port the guest can reach at its gateway's address.
  virtual Fd listen() = 0;

  virtual std::optional<Remote> remote() const { return std::nullopt; }
};

using Guests = std::vector<std::unique_ptr<Guest>>;

// The error for a command that failed in a guest. It quotes the end of `errors`.
[[noreturn]] void fail_command(const std::vector<std::string>& argv, std::string_view subject,
                               int64_t status, std::string_view errors);

// A subject's name, and which scenarios it can take part in.
struct Traits {
  // The subject's key in the JSON report.
  std::string name;
  std::string version;
  // Whether it is a Hutch service, which can keep spares and thousands of paused sandboxes.
  bool is_service = false;
  // Whether its guests can pause and fork.
  bool can_save = true;
  // Whether Guest::footprint() works. A service allows it only to its administrator.
  bool has_footprints = true;
  // Whether this process can look into the subject's monitors: it is root, on the same kernel.
  bool is_inspectable = false;
};

// What it takes to run another service like the subject, on this host.
struct ServiceRecipe {
  // The subject's HUTCH_HOME, in which the other's home goes.
  Path home;
  // The body of each create request.
  http::Json sandbox;
};

// How a guest starts: from the template, by booting Linux, as a spare that the service started
// ahead, or from the template with no network.
enum class Start { kRestore, kBoot, kSpare, kUnplugged };

// What is measured, Hutch or another monitor: a source of guests of one image and shape. Scenarios
// use only this interface, so every monitor goes through the same steps. Thread-safe.
class Subject {
 public:
  using Starter = std::function<std::unique_ptr<Guest>()>;

  virtual ~Subject() = default;

  virtual const Traits& traits() const = 0;

  // Does the untimed set-up for one start, and returns the function that does the timed part.
  virtual Starter prepare(Start how) = 0;

  // The start of a command line that runs a batch job like these guests, up to its "--". Empty for
  // a subject that has no such thing on this host.
  virtual std::vector<std::string> job_command() const { return {}; }

  // Nothing unless the subject is a service on this host.
  virtual std::optional<ServiceRecipe> service_recipe() const { return std::nullopt; }

  std::unique_ptr<Guest> create() { return prepare(Start::kRestore)(); }

  // Whether the image has this program, which must be one that a scenario runs.
  bool has(std::string_view program);

 private:
  std::mutex programs_mutex_;
  std::optional<std::set<std::string, std::less<>>> programs_;
};

}  // namespace hutch::bench
