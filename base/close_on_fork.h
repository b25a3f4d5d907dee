#pragma once

#include <functional>
#include <memory>

#include "hutch/fd.h"

namespace hutch {

// A descriptor that is closed in the child of a fork(), as POSIX's O_CLOFORK would have it if Linux
// had that. Use it for a descriptor whose closing tells others that this process has gone. A
// program that embeds Hutch may fork workers that never call exec, and that outlive it.
class CloseOnFork {
 public:
  CloseOnFork() = default;
  // `open` is called again if another thread forks before its result is on record.
  explicit CloseOnFork(const std::function<Fd()>& open);

  explicit operator bool() const { return fd_ && *fd_; }
  int get() const { return fd_ ? fd_->get() : -1; }

 private:
  struct Close {
    void operator()(Fd* fd) const;
  };
  std::unique_ptr<Fd, Close> fd_;
};

}  // namespace hutch
