#include "guest-agent/machine/trusted_roots.h"

#include "base/fail.h"
#include "base/file.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/files/transfers.h"
#include "guest-agent/machine/console.h"

namespace hutch::agent {
namespace {

constexpr const char* kBundle = "/etc/ssl/certs/ca-certificates.crt";
// update-ca-certificates(8) makes the bundle afresh, and copies this file into it.
constexpr const char* kOwnRoots = "/usr/local/share/ca-certificates/hutch.crt";

std::string read_if_there(const Path& path) {
  return ::access(path.c_str(), F_OK) == 0 ? read_file(path) : "";
}

void publish(const Path& path, std::string_view contents) {
  make_directories(path.parent_path());
  // Upload replaces the file atomically. Either the old roots or the new will do after a crash, so
  // there is no sync.
  Upload upload(path, 0644);
  upload.append(contents);
  upload.put_in_place({});
}

}  // namespace

TrustedRoots::TrustedRoots() {
  attempt("read the added roots", [&] { roots_ = read_if_there(kOwnRoots); });
}

void TrustedRoots::set_roots(const std::string& pem) {
  if (pem == roots_) {
    return;
  }
  attempt("change the trusted roots", [&] {
    std::string bundle = read_if_there(kBundle);
    if (const size_t position = bundle.rfind(roots_); position != std::string::npos) {
      bundle.erase(position, roots_.size());
    }
    bundle += bundle.empty() || bundle.ends_with('\n') ? "" : "\n";
    publish(kBundle, bundle + pem);
    if (pem.empty()) {
      ::unlink(kOwnRoots);
    } else {
      publish(kOwnRoots, pem);
    }
    roots_ = pem;
  });
}

std::vector<std::string> TrustedRoots::environment() const {
  if (roots_.empty()) {
    return {};
  }
  return {fmt::format("SSL_CERT_FILE={}", kBundle), fmt::format("REQUESTS_CA_BUNDLE={}", kBundle),
          fmt::format("NODE_EXTRA_CA_CERTS={}", kOwnRoots)};
}

}  // namespace hutch::agent
