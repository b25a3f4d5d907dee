#pragma once

#include <unistd.h>

#include <memory>
#include <optional>
#include <string>

#include "hutch/home.h"

namespace hutch {

namespace network {
class Hub;
}

class Collector;
class Launcher;
class RemoteLauncher;
class Store;
class Templates;
struct GivenTap;

// Replacements for a Home's usual ways of connecting and running sandboxes. Either may be null.
struct Home::Backends {
  // A TAP device that the caller supplies in place of the gateway, for an unplugged sandbox.
  std::shared_ptr<const GivenTap> tap;
  // Runs the sandboxes on other machines.
  std::shared_ptr<RemoteLauncher> remote;
};

// The parts of a Home that the library and the service share, and that users do not see.
class Home::Impl {
 public:
  Impl(Home& home, Backends backends);
  ~Impl();

  // A random id for a new sandbox, snapshot or volume.
  std::string new_id() const;

  // Some layer may have lost its last user.
  void note_garbage() const;
  bool remove_abandoned_sandboxes(const std::stop_token& stop);
  // Returns the bytes freed, or nothing if somebody holds the store.
  std::optional<uint64_t> remove_unused_layers(const std::stop_token& stop);

  // Whether this is a copy in the child of a fork(). The child has none of the home's threads, and
  // the sandboxes are its parent's, so it must destroy nothing.
  bool is_inherited() const { return ::getpid() != owner_; }

  Store& store() const { return *store_; }
  Launcher& launcher() const { return *launcher_; }
  Templates& templates() const { return *templates_; }
  network::Hub& hub() const { return *hub_; }
  const GivenTap* tap() const { return backends_.tap.get(); }
  RemoteLauncher* remote() const { return backends_.remote.get(); }

 private:
  bool collect_in_background(bool is_noted);

  const pid_t owner_ = ::getpid();
  const HomeOptions& options_;
  const Backends backends_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<Templates> templates_;
  std::unique_ptr<network::Hub> hub_;
  // Null unless HomeOptions::collects_garbage.
  std::unique_ptr<Collector> collector_;
};

}  // namespace hutch
