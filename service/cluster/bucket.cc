#include "service/cluster/bucket.h"

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>
#include <thread>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "http/url.h"
#include "sandbox/store/hash.h"

namespace hutch::cluster {
namespace {

constexpr int kAttempts = 3;
constexpr auto kRequestRetryDelay = std::chrono::milliseconds(200);

constexpr long kNotFound = 404;
constexpr long kConcurrentWrite = 409;
constexpr long kConditionFailed = 412;

// AWS Signature Version 4 requires a slash in a query to be encoded, and libcurl 7 signs the query
// as it is given.
std::string as_query_value(std::string_view key) {
  std::string value;
  for (const char letter : key) {
    value += letter == '/' ? "%2F" : std::string(1, letter);
  }
  return value;
}

boost::property_tree::ptree parse_listing(const std::string& xml) {
  try {
    std::istringstream text(xml);
    boost::property_tree::ptree document;
    boost::property_tree::read_xml(text, document);
    return document.get_child("ListBucketResult");
  } catch (const boost::property_tree::ptree_error& error) {
    fail(ErrorCode::kUnavailable, "the store's listing makes no sense: {}", error.what());
  }
}

}  // namespace

Bucket::Bucket(BucketAddress address) : address_(std::move(address)) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/";
  const http::Url url = http::parse_url(address_.url);
  const std::vector<std::string_view> parts = split(url.path, '/');
  if ((url.scheme != "http" && url.scheme != "https") || parts.empty() ||
      url.path.find_first_not_of(kPlain) != std::string::npos) {
    fail(ErrorCode::kInvalidArgument,
         "a store is given as https://HOST/BUCKET/PREFIX, in letters, digits, '.', '_' and '-', "
         "and not as {}",
         quote(address_.url));
  }
  bucket_url_ = fmt::format("{}://{}/{}", url.scheme, url.authority, parts.front());
  for (const std::string_view part : std::span(parts).subspan(1)) {
    prefix_ += fmt::format("{}/", part);
  }
}

std::optional<ObjectStore::Object> Bucket::get(const std::string& key) const {
  WebResponse response = send({"GET", url_of(key)});
  if (response.status == kNotFound) {
    return std::nullopt;
  }
  require_success(response);
  return Object{std::move(response.body), std::move(response.etag)};
}

bool Bucket::has(const std::string& key) const {
  return send({"HEAD", url_of(key)}).is_success();
}

std::vector<std::string> Bucket::list(const std::string& folder) const {
  const std::string start = prefix_ + folder + "/";
  std::vector<std::string> keys;
  for (bool has_more = true; has_more;) {
    const std::string after =
        keys.empty() ? "" : "&start-after=" + as_query_value(start + keys.back());
    const WebResponse response = send({"GET", fmt::format("{}?list-type=2&prefix={}{}", bucket_url_,
                                                          as_query_value(start), after)});
    require_success(response);
    const boost::property_tree::ptree page = parse_listing(response.body);
    for (const auto& [name, element] : page) {
      if (const std::string key = element.get("Key", ""); key.starts_with(start)) {
        keys.push_back(key.substr(start.size()));
      }
    }
    has_more = page.get("IsTruncated", false);
  }
  return keys;
}

void Bucket::put(const std::string& key, std::string_view contents) const {
  require_success(send({"PUT", url_of(key), {}, contents}));
}

bool Bucket::put_if(const std::string& key, std::string_view contents,
                    const std::string& etag) const {
  const std::string condition = etag.empty() ? "If-None-Match: *" : "If-Match: " + etag;
  // No retry: if the first attempt wrote and only its reply was lost, the second would fail its
  // condition, and the caller would believe that nothing was written.
  const WebResponse response = send_once({"PUT", url_of(key), {condition}, contents});
  if (response.status == kNotFound && etag.empty()) {
    require_success(response);
  }
  return response.is_success();
}

void Bucket::remove(const std::string& key) const {
  send({"DELETE", url_of(key)});
}

void Bucket::require_conditional_writes() const {
  const std::string key = "probes/" + random_id();
  put(key, "first");
  const bool ignores = put_if(key, "second", "") || put_if(key, "third", R"("0")");
  remove(key);
  if (ignores) {
    fail(ErrorCode::kUnsupported,
         "the store {} ignores If-Match or If-None-Match on a PUT, and without them a sandbox "
         "could run on two nodes at once",
         address_.url);
  }
}

WebResponse Bucket::send_once(WebRequest request) const {
  request.headers.push_back("x-amz-content-sha256: " + sha256_of(request.body));
  if (!request.body.empty()) {
    request.headers.emplace_back("Content-Type: application/octet-stream");
  }
  request.signature_scope = fmt::format("aws:amz:{}:s3", address_.region);
  request.key_id = address_.access_key_id;
  request.secret = address_.secret_access_key;
  request.ca_file = address_.ca_file;

  WebResponse response;
  try {
    response = send_request(request);
  } catch (const Error& error) {
    fail(ErrorCode::kUnavailable, "cannot reach the store {}: {}", address_.url, error.what());
  }
  const long status = response.status;
  if (status != kNotFound && status != kConcurrentWrite && status != kConditionFailed) {
    require_success(response);
  }
  return response;
}

WebResponse Bucket::send(const WebRequest& request) const {
  for (int attempt = 1; attempt < kAttempts; ++attempt) {
    try {
      return send_once(request);
    } catch (const Error&) {
      std::this_thread::sleep_for(attempt * kRequestRetryDelay);
    }
  }
  return send_once(request);
}

void Bucket::require_success(const WebResponse& response) const {
  if (!response.is_success()) {
    fail(ErrorCode::kUnavailable, "the store {} answered {}", address_.url, response.describe());
  }
}

}  // namespace hutch::cluster
