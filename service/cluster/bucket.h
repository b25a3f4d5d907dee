#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/cluster/config.h"
#include "service/cluster/web.h"

namespace hutch::cluster {

// The objects under one prefix of an S3-compatible store. Keys are letters, digits and slashes.
// Trouble with the store is kUnavailable. Safe from many threads.
class Bucket {
 public:
  struct Object {
    std::string contents;
    std::string etag;
  };

  explicit Bucket(BucketAddress address);

  // For messages.
  std::string url_of(const std::string& key) const { return bucket_url_ + "/" + prefix_ + key; }

  std::optional<Object> get(const std::string& key) const;
  bool has(const std::string& key) const;
  // The keys in a folder and below it, without that folder.
  std::vector<std::string> list(const std::string& folder) const;

  void put(const std::string& key, std::string_view contents) const;
  // Only if the object still has this ETag or, for an empty one, is missing. If this throws, it may
  // have been written all the same.
  bool put_if(const std::string& key, std::string_view contents, const std::string& etag) const;
  void remove(const std::string& key) const;

  // Throws kUnsupported for a store that ignores put_if()'s conditions.
  void require_conditional_writes() const;

 private:
  // These throw unless the answer is a success, a missing object or a failed condition.
  WebResponse send_once(WebRequest request) const;
  WebResponse send(const WebRequest& request) const;
  void require_success(const WebResponse& response) const;

  BucketAddress address_;
  std::string bucket_url_;
  // Empty, or with a slash at its end.
  std::string prefix_;
};

}  // namespace hutch::cluster
