#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/host_clock.h"
#include "service/fleet/tenant.h"

namespace hutch {

// What a key may not do, of all that its tenant may.
struct KeyLimits {
  std::optional<Time> expires = {};
  bool is_read_only = false;
  // The id of the only sandbox that it reaches.
  std::optional<std::string> sandbox = {};

  bool is_narrow() const { return is_read_only || sandbox; }
};

// An API key. One with no id stands for the administrator on the Unix socket.
struct KeyInfo {
  std::string id;
  Tenant tenant;
  Time created = {};
  KeyLimits limits = {};
  // The id of the tenant's key that made this one, and that it ends with.
  std::optional<std::string> made_by = {};
};

// While this lives, all that its thread does is done for the holder of the key. A call has a thread
// to itself, so this tells the library's hooks, which know of no keys, who has caused them.
class Caller {
 public:
  explicit Caller(KeyInfo key) : key_(std::move(key)), outer_(std::exchange(current_, this)) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { current_ = outer_; }

  const KeyInfo& key() const { return key_; }

  // Null on the service's own threads.
  static const KeyInfo* current() { return current_ == nullptr ? nullptr : &current_->key_; }

 private:
  static inline thread_local const Caller* current_ = nullptr;

  const KeyInfo key_;
  const Caller* const outer_;
};

}  // namespace hutch
