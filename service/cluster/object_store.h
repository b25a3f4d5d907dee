#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hutch::cluster {

// Named objects with conditional writes, which is all that the cluster's records need of a store.
// Keys are letters, digits and slashes. A store that fails or cannot be reached throws
// kUnavailable. Safe from many threads.
class ObjectStore {
 public:
  struct Object {
    std::string contents;
    std::string etag;
  };

  virtual ~ObjectStore() = default;

  // For error messages.
  virtual std::string url_of(const std::string& key) const = 0;

  virtual std::optional<Object> get(const std::string& key) const = 0;
  // The keys in a folder and below it, relative to that folder.
  virtual std::vector<std::string> list(const std::string& folder) const = 0;

  virtual void put(const std::string& key, std::string_view contents) const = 0;
  // Writes only if the object still has this ETag or, for an empty ETag, does not exist. True means
  // that it wrote. It may also have written if it throws, or if it returns false: an attempt whose
  // reply is lost is repeated, and then fails its own condition. Only a read can tell.
  virtual bool put_if(const std::string& key, std::string_view contents,
                      const std::string& etag) const = 0;
  virtual void remove(const std::string& key) const = 0;
};

}  // namespace hutch::cluster
