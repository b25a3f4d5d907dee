#pragma once

#include <stop_token>
#include <string>

#include "cli/job/progress.h"
#include "hutch/processes.h"
#include "sandbox/store/hash.h"

// Passes this process's standard streams to and from a job's command. Each part counts exactly what
// it has passed on when it is cancelled, so that a later launch can go on from there.
namespace hutch::cli {

class JobInput {
 public:
  // Reads again what earlier launches have given the job. Throws if that is not the same.
  JobInput(const InputProgress& earlier, const std::stop_token& stop);

  // Returns at the end of the input, once the command has closed it, or on a stop.
  void feed(const GuestProcesses& processes, const std::string& id, bool may_be_resumed,
            const std::stop_token& stop);

  InputProgress progress() const;

 private:
  InputProgress progress_;
  Hasher hasher_;
};

// Writes the output until the command ends, and advances `written`. A stream that nobody reads any
// more throws kDisconnected.
void pass_output(ProcessOutput& output, OutputOffsets& written, const std::stop_token& stop);

}  // namespace hutch::cli
