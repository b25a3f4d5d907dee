#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "service/fleet/fleet.h"

namespace hutch::api::e2b {

// The archives of a tenant's COPY steps, by the hash that the SDK gives each. Nothing on the host
// parses them. One is deleted once it has not been asked about for a day.
class Uploads {
 public:
  Uploads(const Fleet& fleet, const Tenant& tenant);

  // The name of the archive with this hash, which has only hexadecimal digits.
  static std::string name_of(std::string_view hash);

  // Also keeps it for another day.
  bool has(const std::string& name) const;
  // `receive` passes the bytes to its argument.
  using Sink = std::function<void(std::string_view bytes)>;
  void add(const std::string& name, const std::function<void(const Sink&)>& receive) const;
  Fd open(const std::string& name) const;

 private:
  // Returns the size of the tenant's archives that are left.
  uint64_t remove_old() const;

  const Fleet& fleet_;
  Path folder_;
  std::string prefix_;
};

}  // namespace hutch::api::e2b
