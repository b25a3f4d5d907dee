#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace hutch {

class Database;
class ManagedSandbox;
class Revocations;
class Registry;

struct Preview {
  // The first part of its host name. A private preview's is random, and is all that guards it.
  std::string label;
  uint16_t port = 0;
  bool is_public = false;
};

// One HTTP request to a preview, while it is in flight.
struct PreviewRequest {
  std::shared_ptr<ManagedSandbox> managed;
  Preview preview;
  // Fires when the preview is revoked.
  std::shared_ptr<const std::stop_source> revocation;
};

// The guest ports that have a web address. A preview is deleted with its sandbox, and no fork
// inherits it.
class Previews {
 public:
  static constexpr size_t kMaxPerSandbox = 64;
  // So that one preview cannot take all the connections that the service has.
  static constexpr long kMaxRequests = 256;

  Previews(Database& database, const Revocations& revoked, const Registry& registry)
      : database_(database), revoked_(revoked), registry_(registry) {}

  // Returns the port's preview, making one if need be. A public preview replaces a private one, and
  // the reverse.
  Preview open(const ManagedSandbox& managed, uint16_t port, bool is_public);
  std::vector<Preview> list(const ManagedSandbox& managed) const;
  // Throws kNotFound.
  void revoke(const ManagedSandbox& managed, uint16_t port);

  // Nothing if no preview has this label. Throws kBusy.
  std::optional<PreviewRequest> begin_request(const std::string& label);

 private:
  void erase(const ManagedSandbox& managed, const Preview& preview);

  Database& database_;
  const Revocations& revoked_;
  const Registry& registry_;
  // Guards stop_sources_, and makes each look-up and change of a row one step. It is taken before
  // the locks of the Database and the Registry.
  std::mutex mutex_;
  // By label. The requests that are in flight share each.
  std::map<std::string, std::weak_ptr<std::stop_source>> stop_sources_;
};

}  // namespace hutch
