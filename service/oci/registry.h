#pragma once

#include <map>
#include <mutex>
#include <string>

#include "sandbox/image_name.h"
#include "service/oci/documents.h"
#include "service/oci/download.h"
#include "service/oci/registry_access.h"

namespace hutch::oci {

// One repository, through the OCI distribution API and Docker's token authentication. Safe from
// many threads once plan() has returned.
class Repository {
 public:
  // `host` is the registry's, or that of its mirror.
  Repository(Reference reference, std::string host, RegistryAccess access, DownloadRules rules);

  // Throws kImageNotFound, kPermissionDenied or kUnavailable, or as plan_image() does.
  ImagePlan plan();
  // Goes on where a broken connection left off.
  void read_blob(const Descriptor& blob, const Sink& sink);

  // The same for all who have been served by this repository, and for nobody else.
  std::string identity() const;

 private:
  std::string read_document(const std::string& path);
  void get(const std::string& path, const Sink& sink);
  DownloadResult get_once(const std::string& path, const Sink& sink, uint64_t skipped);
  void log_in(const std::string& challenge);
  std::string fetch_token(std::map<std::string, std::string> challenge);
  [[noreturn]] void refuse(const DownloadResult& result) const;

  const Reference reference_;
  const std::string host_;
  const RegistryAccess access_;
  const DownloadRules rules_;
  bool is_https_ = true;

  // Guards `authorization_`, and is held through a login.
  std::mutex mutex_;
  std::string authorization_;
};

// The parameters of a WWW-Authenticate header by their names in lower case, and its scheme under
// "".
std::map<std::string, std::string> parse_challenge(std::string_view header);

}  // namespace hutch::oci
