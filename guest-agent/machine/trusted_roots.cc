#include "guest-agent/machine/trusted_roots.h"

#include <array>

#include "base/fail.h"
#include "base/file.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/files/transfers.h"
#include "guest-agent/machine/console.h"

namespace hutch::agent {
namespace {

constexpr const char* kBundle = "/etc/ssl/certs/ca-certificates.crt";
// Where Red Hat, SUSE and Alpine keep theirs.
constexpr std::array kOtherBundles{"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                   "/etc/ssl/cert.pem"};
// update-ca-certificates(8) makes the bundle afresh, and copies this file into it.
constexpr const char* kOwnRoots = "/usr/local/share/ca-certificates/hutch.crt";

std::string read_if_there(const Path& path) {
  return ::access(path.c_str(), F_OK) == 0 ? read_file(path) : "";
}

// The result is empty or ends a line.
std::string without(std::string bundle, std::string_view added) {
  if (const size_t position = bundle.rfind(added); position != std::string::npos) {
    bundle.erase(position, added.size());
  }
  return bundle.empty() || bundle.ends_with('\n') ? bundle : bundle + "\n";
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

TrustedRoots::TrustedRoots(std::string host_roots) : host_roots_(std::move(host_roots)) {
  attempt("read the added roots", [&] { roots_ = read_if_there(kOwnRoots); });
}

void TrustedRoots::set_roots(const std::string& pem) {
  if (pem == roots_) {
    return;
  }
  attempt("change the trusted roots", [&] {
    // environment() names kBundle, so it must have the usual roots too.
    std::string usual = without(read_if_there(kBundle), roots_);
    for (const char* path : kOtherBundles) {
      if (const std::string other = without(read_if_there(path), roots_); !other.empty()) {
        publish(std::filesystem::canonical(path), other + pem);
        usual = usual.empty() ? other : usual;
      }
    }
    publish(kBundle, (usual.empty() ? without(host_roots_, "") : usual) + pem);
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
