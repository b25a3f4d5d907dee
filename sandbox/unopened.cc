#include "sandbox/unopened.h"

#include <sys/socket.h>

#include "base/unix_socket.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/sandbox_files.h"
#include "sandbox/monitor/launcher.h"

namespace hutch {
namespace {

// A connection to the control socket would displace the supervisor's, so this tries the other one.
bool has_monitor(const RunFolder& folder) try {
  connect_unix(folder.vsock_socket(), SOCK_STREAM | SOCK_NONBLOCK);
  return true;
} catch (const Error& error) {
  if (error.code() == ErrorCode::kDisconnected || error.code() == ErrorCode::kFileNotFound) {
    return false;
  }
  // A frozen monitor lets its backlog fill.
  if (error.code() == ErrorCode::kUnavailable) {
    return true;
  }
  throw;
}

std::optional<SandboxSummary> read_summary(Store& store, const std::string& id) {
  const SandboxFiles files(store, id);
  const RunFolder folder(store.path_of(Store::Kind::kSandbox, id));
  if (files.is_half_made()) {
    return std::nullopt;
  }
  // The sandbox may pause or wake meanwhile. A pause commits its manifest before it ends the
  // monitor, and a wake has a monitor before the guest counts as having run.
  const bool was_running = has_monitor(folder);
  const Manifest manifest = folder.read_manifest();
  SandboxState state = SandboxState::kRunning;
  if (!was_running && !files.has_run(manifest)) {
    state = SandboxState::kPaused;
  } else if (!was_running && !has_monitor(folder)) {
    state = SandboxState::kCrashed;
  }
  return SandboxSummary{id, manifest.identity.name, manifest.identity.labels, state,
                        manifest.shape};
}

}  // namespace

std::optional<SandboxSummary> summarize_sandbox(Home::Impl& home, const std::string& id) {
  while (home.store().has(Store::Kind::kSandbox, id)) {
    try {
      return read_summary(home.store(), id);
    } catch (const Error& error) {
      const bool is_unreadable =
          error.code() == ErrorCode::kSnapshotDamaged || error.code() == ErrorCode::kUnsupported;
      if (is_unreadable && home.store().has(Store::Kind::kSandbox, id)) {
        return SandboxSummary{.id = id};
      }
      // A file that has gone was deleted by a change of state, so look again.
      if (!is_unreadable && error.code() != ErrorCode::kFileNotFound) {
        throw;
      }
    }
  }
  return std::nullopt;
}

bool remove_if_abandoned(Home::Impl& home, const std::string& id) try {
  SandboxFiles files(home.store(), id);
  // Look before locking, since the lock would make an open() of a sound sandbox fail.
  if (!files.is_disposable() || !files.try_lock() || !files.is_disposable()) {
    return false;
  }
  const RunFolder folder(home.store().path_of(Store::Kind::kSandbox, id));
  if (const std::unique_ptr<Monitor> monitor = home.launcher().adopt(folder)) {
    monitor->process().kill();
  }
  files.remove();
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound && error.code() != ErrorCode::kConflict) {
    throw;
  }
  return false;  // It has just changed, or its monitor is out of reach.
}

}  // namespace hutch
