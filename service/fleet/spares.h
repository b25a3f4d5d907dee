#pragma once

#include <deque>
#include <list>
#include <memory>
#include <mutex>

#include "base/io.h"
#include "hutch/sandbox.h"
#include "service/fleet/admission.h"

namespace hutch {

inline constexpr uint32_t kMaxSpares = 100;

// Sandboxes that are started ahead of the creates that will take them. Each is an ordinary one that
// has run no command, and goes to one create alone. Safe from many threads.
class Spares {
 public:
  // Each has a file in the folder `markers` until it is taken. Without a folder there are no
  // spares.
  Spares(std::shared_ptr<Home> home, Admission& admission, uint32_t limit, Path markers);

  // One that was made with exactly these options, or null. From now on `count` are kept ready.
  std::shared_ptr<Sandbox> take(const SandboxOptions& options, uint32_t count);

  // Starts those that are missing, and stops those that nobody has asked for lately. For one thread
  // at a time, as is clear().
  void tend();
  void clear();

  size_t size() const;

  // For recovery: whether this is certainly a spare that an earlier service never handed out.
  bool was_never_taken(const std::string& id) const;
  // Deletes the markers of sandboxes that no longer exist.
  void forget_those_gone() const;

 private:
  struct Shelf {
    SandboxOptions options;
    uint32_t wanted = 0;
    Deadline refill_at;
    Deadline expires_at;
    std::deque<std::shared_ptr<Sandbox>> ready;
  };

  std::shared_ptr<Sandbox> take_any(const SandboxOptions& options, uint32_t count);
  std::shared_ptr<Sandbox> start(const SandboxOptions& options) const;
  void stop(Sandbox& spare) const;
  void stop_expired(Deadline now);
  Shelf* find_short_shelf();

  const std::shared_ptr<Home> home_;
  Admission& admission_;
  const uint32_t limit_;
  const Path markers_;

  mutable std::mutex mutex_;
  std::list<Shelf> shelves_;
  size_t size_ = 0;
};

}  // namespace hutch
