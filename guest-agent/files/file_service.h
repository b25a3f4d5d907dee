#pragma once

#include <memory>

#include "base/file.h"
#include "guest-agent/call.h"
#include "guest-agent/processes/launch.h"
#include "guest-agent/users.h"
#include "guest-agent/workers.h"

namespace hutch::agent {

// Serves the requests for files, each on a thread and with its user's rights.
class FileService {
 public:
  FileService(Workers& workers, Users& users, const LaunchPlanner& planner)
      : workers_(workers), users_(users), planner_(planner) {}

  std::unique_ptr<CallHandler> serve(Call& call, const Frame& request);

 private:
  Workers& workers_;
  Users& users_;
  const LaunchPlanner& planner_;
};

}  // namespace hutch::agent
