#pragma once

#include <unistd.h>

#include <memory>
#include <optional>
#include <string>

#include "base/fair_share.h"
#include "base/io.h"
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

// Replacements for a Home's usual ways of connecting and running sandboxes.
struct Home::Backends {
  // A TAP device that the caller supplies in place of the gateway, for an unplugged sandbox.
  std::shared_ptr<const GivenTap> tap;
  // Runs the sandboxes on other machines.
  std::shared_ptr<RemoteLauncher> remote;
  // The descriptors that tenants share. Never null.
  std::shared_ptr<FairShare> descriptors = std::make_shared<FairShare>(FairShare::kUnlimited);
  // Whether new sandboxes get RunFolder::unclaimed_marker(), which the caller then deletes.
  bool marks_unclaimed = false;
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
  // Home::collect_garbage(), with the deadline and the result of Store::collect_garbage().
  std::optional<uint64_t> collect_garbage(Deadline deadline, const std::stop_token& stop);

  // Whether this is a copy in the child of a fork(). The child has none of the home's threads, and
  // the sandboxes are its parent's, so it must destroy nothing.
  bool is_inherited() const { return ::getpid() != owner_; }

  Store& store() const { return *store_; }
  Launcher& launcher() const { return *launcher_; }
  Templates& templates() const { return *templates_; }
  network::Hub& hub() const { return *hub_; }
  const GivenTap* tap() const { return backends_.tap.get(); }
  FairShare& descriptors() const { return *backends_.descriptors; }
  RemoteLauncher* remote() const { return backends_.remote.get(); }
  bool marks_unclaimed() const { return backends_.marks_unclaimed; }

 private:
  bool remove_abandoned_ephemerals();
  bool collect_in_background(bool is_noted, Deadline deadline, const std::stop_token& stop);

  const pid_t owner_ = ::getpid();
  const Home& home_;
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
