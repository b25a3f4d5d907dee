#include "sandbox/sandbox_options.h"

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/home_impl.h"
#include "sandbox/labels.h"
#include "sandbox/lifecycle/network.h"
#include "sandbox/lifecycle/volumes.h"

namespace hutch {
namespace {

constexpr size_t kMaxEnvironmentSize = 128 * kKiB;

void check_environment(const std::map<std::string, std::string>& environment) {
  size_t size = 0;
  for (const auto& [name, value] : environment) {
    const std::string entry = fmt::format("{}={}", name, value);
    if (name.empty() || name.find('=') != name.npos || entry.find('\0') != entry.npos) {
      fail(ErrorCode::kInvalidArgument,
           "the variable {} needs a name without '=', and no NUL in its name or value",
           quote(name));
    }
    size += entry.size();
  }
  if (size > kMaxEnvironmentSize) {
    fail(ErrorCode::kLimitExceeded, "a sandbox's environment holds at most {}",
         format_size(kMaxEnvironmentSize));
  }
}

}  // namespace

CheckedOptions check_options(Home& home, const SandboxOptions& options) {
  check_environment(options.environment);
  check_labels(options.labels);
  if (!options.user.empty()) {
    check_name("a user", options.user);
  }
  return {.volumes = attach_volumes(home.impl().store(), options.volumes),
          .network = options.snapshot_id ? std::nullopt : choose_network(home, options, {})};
}

void check_in_guest(Sandbox& sandbox, const SandboxOptions& options) try {
  if (!options.user.empty() || options.entrypoint) {
    sandbox.files().stat("/");
  }
  if (options.entrypoint) {
    sandbox.processes().get(kEntrypointId);
  }
} catch (const Error& error) {
  const std::string image = sandbox.shape().image;
  sandbox.stop();
  if (error.code() == ErrorCode::kProcessNotFound) {
    fail(ErrorCode::kInvalidArgument, "the image {} has no Entrypoint or Cmd to start", image);
  }
  throw;
}

}  // namespace hutch
