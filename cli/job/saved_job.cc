#include "cli/job/saved_job.h"

#include <algorithm>

#include "base/codec.h"
#include "base/fail.h"
#include "base/text.h"
#include "cli/output.h"
#include "http/json.h"
#include "hutch/processes.h"
#include "sandbox/labels.h"
#include "sandbox/store/hash.h"

namespace hutch::cli {

namespace {

constexpr const char* kJobLabel = "hutch.job";
// Labels change apart from the save. So one has the progress for the pause that is about to be
// made, and the other that of the pause which the job last went on from, to which a crash returns
// it.
constexpr const char* kPausedLabel = "hutch.job.paused";
constexpr const char* kResumedLabel = "hutch.job.resumed";

// Of all that a saved job could not change. It is stored, so what goes into it never changes
// either.
std::string fingerprint_of(const JobPlan& plan) {
  const Command& command = plan.command;
  const SandboxOptions& sandbox = plan.sandbox;
  Encoder settings;
  settings(command.argv, command.cwd, command.user, command.timeout_ms, command.limits,
           command.terminal.has_value(), sandbox.shape.cpus, sandbox.shape.memory,
           sandbox.shape.disk, to_lower(sandbox.shape.image), sandbox.network);
  for (const auto& [name, value] : sandbox.environment) {
    settings(name, value);
  }
  for (const VolumeMount& mount : sandbox.volumes) {
    settings(mount.volume_id, mount.path, mount.read_only);
  }
  if (!sandbox.user.empty() || sandbox.entrypoint) {
    settings(sandbox.user, sandbox.entrypoint);
  }
  return sha256_of(settings.take());
}

std::shared_ptr<Sandbox> open_by_name(const std::shared_ptr<Home>& home, const std::string& name) {
  try {
    return Sandbox::open(home, name);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConflict) {
      fail(error.code(), "the job {} is running already", quote_name(name));
    }
    if (error.code() != ErrorCode::kSandboxNotFound) {
      throw;
    }
    return nullptr;
  }
}

// The label with the progress that goes with the sandbox's save, or null if it cannot go on.
const char* label_to_go_on_from(Sandbox& sandbox) {
  if (sandbox.status().state == SandboxState::kPaused) {
    return kPausedLabel;
  }
  // A volume that it has written since no longer fits its last save.
  return std::ranges::all_of(sandbox.volumes(), &VolumeMount::read_only) ? kResumedLabel : nullptr;
}

}  // namespace

SandboxOptions with_job_label(const JobPlan& plan) {
  SandboxOptions options = plan.sandbox;
  if (plan.is_named()) {
    options.labels[kJobLabel] = fingerprint_of(plan);
  }
  return options;
}

void require_resumable(Sandbox& sandbox, const std::stop_token& stop) {
  // The agent that reports usage is also the first that hands a command's streams over.
  if (!sandbox.processes().run({.shell = ":"}, {}, stop).exit.usage) {
    fail(ErrorCode::kUnsupported,
         "an older Hutch made this snapshot, and a job that is saved could not go on in it. Leave "
         "the job's name out, or take the snapshot again");
  }
}

std::optional<SavedJob> open_saved_job(const std::shared_ptr<Home>& home, const JobPlan& plan,
                                       bool discards) {
  const std::string name = quote_name(plan.sandbox.name);
  const std::shared_ptr<Sandbox> sandbox = open_by_name(home, plan.sandbox.name);
  if (!sandbox) {
    return std::nullopt;
  }
  const Labels labels = sandbox->labels();
  const bool is_damaged = sandbox->name().empty() && sandbox->id() != plan.sandbox.name;
  if (is_damaged && !discards) {
    fail(ErrorCode::kSnapshotDamaged, "cannot resume the job {}: {}. --restart discards it", name,
         sandbox->status().reason);
  }
  if (!is_damaged && !labels.contains(kJobLabel)) {
    fail(ErrorCode::kConflict, "{} is another program's sandbox; choose another name", name);
  }
  const char* const label = discards ? nullptr : label_to_go_on_from(*sandbox);
  if (label == nullptr || !labels.contains(label)) {
    if (!discards) {
      warn(
          fmt::format("the job {} was killed with no save to go on from, and starts afresh", name));
    }
    sandbox->stop();
    return std::nullopt;
  }
  if (labels.at(kJobLabel) != fingerprint_of(plan)) {
    fail(ErrorCode::kConflict,
         "the job {} was saved with another command or other settings. Launch it as before, choose "
         "another name, or give --restart to discard it",
         name);
  }
  return SavedJob{sandbox, decode<JobProgress>(to_bytes(http::from_base64(labels.at(label))))};
}

void wake_saved_job(Home& home, Sandbox& sandbox, const std::stop_token& stop) {
  if (sandbox.status().state == SandboxState::kPaused) {
    Labels labels = sandbox.labels();
    labels[kResumedLabel] = labels.at(kPausedLabel);
    sandbox.set_labels(labels, stop);
  } else {
    warn(fmt::format(
        "the job {} was killed, and goes on from its last save. Its output since then is repeated",
        quote_name(sandbox.name())));
  }
  if (const std::optional<std::string> newer_disk = sandbox.wake_at_last_save(stop)) {
    home.remove_snapshot(*newer_disk);
  }
}

void save_job(Sandbox& sandbox, const JobProgress& progress) {
  Labels labels = sandbox.labels();
  labels[kPausedLabel] = http::to_base64(encode(progress));
  sandbox.set_labels(labels);
  sandbox.pause();
}

}  // namespace hutch::cli
