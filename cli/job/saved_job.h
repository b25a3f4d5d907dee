#pragma once

#include <memory>
#include <optional>

#include "cli/job/plan.h"
#include "cli/job/progress.h"
#include "hutch/sandbox.h"

// A job with a name is saved as a paused sandbox of that name, whose labels say what the job is and
// how far it has come.
namespace hutch::cli {

struct SavedJob {
  std::shared_ptr<Sandbox> sandbox;
  JobProgress progress;
};

// The options with which to create the job's sandbox.
SandboxOptions with_job_label(const JobPlan& plan);

// Throws if the sandbox's agent is too old for a job to go on in it after a save.
void require_resumable(Sandbox& sandbox, const std::stop_token& stop);

// Opens the job of this name, without waking it. Returns nothing, and deletes what there is, if
// that cannot go on or `discards` is set. Throws if the name is that of a different or a running
// job.
std::optional<SavedJob> open_saved_job(const std::shared_ptr<Home>& home, const JobPlan& plan,
                                       bool discards);

void wake_saved_job(Home& home, Sandbox& sandbox, const std::stop_token& stop);

void save_job(Sandbox& sandbox, const JobProgress& progress);

}  // namespace hutch::cli
