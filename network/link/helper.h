#pragma once

#include <sys/types.h>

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

  // Throws what the helper threw, or kDisconnected if it is gone.
  std::vector<Fd> call(const HelperRequest& request);

 private:
  // Held from a request to its reply.
  std::mutex mutex_;
  CloseOnFork socket_;
  pid_t pid_ = 0;
};

}  // namespace hutch::network
