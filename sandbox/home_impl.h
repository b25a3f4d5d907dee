#pragma once

#include <memory>
#include <string>

#include "hutch/home.h"

namespace hutch {

namespace network {
class Hub;
}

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

  Store& store() const { return *store_; }
  Launcher& launcher() const { return *launcher_; }
  Templates& templates() const { return *templates_; }
  network::Hub& hub() const { return *hub_; }
  const GivenTap* tap() const { return backends_.tap.get(); }
  RemoteLauncher* remote() const { return backends_.remote.get(); }

 private:
  const HomeOptions& options_;
  const Backends backends_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<Templates> templates_;
  std::unique_ptr<network::Hub> hub_;
};

}  // namespace hutch
