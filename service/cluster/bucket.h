#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/cluster/config.h"
#include "service/cluster/object_store.h"
#include "service/cluster/s3_formats.h"
#include "service/cluster/web.h"

namespace hutch::cluster {

// The objects under one prefix of a bucket in an S3-compatible store.
class Bucket final : public ObjectStore {
 public:
  explicit Bucket(BucketAddress address);

  // Tries all that a cluster needs of the store, and throws with the remedy if something is
  // lacking. It also finds out whether the URL's host or its path names the bucket, which list()
  // must know. Call it before other threads use the Bucket.
  void probe();

  std::string url_of(const std::string& key) const override { return origin_ + target_of(key); }

  std::optional<Object> get(const std::string& key) const override;
  // A reply to HEAD has no body, so a proxy's 404 gives false too.
  bool has(const std::string& key) const;
  std::vector<std::string> list(const std::string& folder) const override;

  void put(const std::string& key, std::string_view contents) const override;
  bool put_if(const std::string& key, std::string_view contents,
              const std::string& etag) const override;
  void remove(const std::string& key) const override;

 private:
  std::string target_of(const std::string& key) const { return "/" + path_ + key; }
  void probe_conditions(const std::string& key) const;
  void probe_listing(const std::string& folder, const std::string& name);

  Credentials credentials() const;
  WebResponse send(WebRequest request) const;
  void require_success(const WebResponse& response) const;

  const BucketAddress address_;
  // The URL's scheme and authority.
  const std::string origin_;
  // The URL's path, with a slash at its end and none at its start.
  const std::string path_;
  const WebClient client_;
  bool is_bucket_in_host_ = false;
};

}  // namespace hutch::cluster
