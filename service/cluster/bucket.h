#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/cluster/config.h"
#include "service/cluster/object_store.h"
#include "service/cluster/web.h"

namespace hutch::cluster {

// The objects under one prefix of a bucket in an S3-compatible store.
class Bucket final : public ObjectStore {
 public:
  explicit Bucket(BucketAddress address);

  std::string url_of(const std::string& key) const override {
    return bucket_url_ + "/" + prefix_ + key;
  }

  std::optional<Object> get(const std::string& key) const override;
  bool has(const std::string& key) const;
  std::vector<std::string> list(const std::string& folder) const override;

  void put(const std::string& key, std::string_view contents) const override;
  bool put_if(const std::string& key, std::string_view contents,
              const std::string& etag) const override;
  void remove(const std::string& key) const override;

  // Throws kUnsupported for a store that ignores put_if()'s conditions.
  void require_conditional_writes() const;

 private:
  // These throw unless the answer is a success, a missing object or a failed condition.
  // send() retries first.
  WebResponse send_once(WebRequest request) const;
  WebResponse send(const WebRequest& request) const;
  void require_success(const WebResponse& response) const;

  BucketAddress address_;
  std::string bucket_url_;
  // Empty, or with a slash at its end.
  std::string prefix_;
};

}  // namespace hutch::cluster
