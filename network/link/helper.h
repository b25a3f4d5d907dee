#pragma once

#include <sys/types.h>

#include <chrono>
#include <mutex>
#include <vector>

#include "base/close_on_fork.h"
#include "base/file.h"
#include "hutch/fd.h"
#include "network/link/helper_protocol.h"

namespace hutch::network {

// A running hutch-net. Namespaces are made in a separate process because a threaded one cannot
// enter a user namespace (unshare(2)). The helper exits when its socket closes, and so with its
// supervisor. Safe from many threads.
class Helper {
 public:
  explicit Helper(const Path& executable);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  // Throws what the helper threw, kDisconnected if it is gone, or kTimeout. After a timeout, calls
  // fail at once until the helper has caught up.
  std::vector<Fd> call(const HelperRequest& request,
                       std::chrono::seconds timeout = std::chrono::minutes(1));

 private:
  // Held from a request to its reply.
  std::mutex mutex_;
  CloseOnFork socket_;
  pid_t pid_ = 0;
  bool owes_reply_ = false;
};

}  // namespace hutch::network
