#include "service/cluster/bucket.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "http/url.h"
#include "sandbox/store/hash.h"

namespace hutch::cluster {
namespace {

constexpr size_t kMaxStoreConnections = 64;

constexpr long kNotFound = 404;
constexpr long kConditionFailed = 412;

http::Url checked_store_url(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/";
  http::Url url = http::parse_url(text);
  if ((url.scheme != "http" && url.scheme != "https") || split(url.path, '/').empty() ||
      url.path.find_first_not_of(kPlain) != std::string::npos) {
    fail(ErrorCode::kInvalidArgument,
         "a store is given as https://HOST/BUCKET/PREFIX or https://BUCKET.HOST/PREFIX, in "
         "letters, digits, '.', '_' and '-', and not as {}",
         quote(text));
  }
  return url;
}

std::string origin_of(const http::Url& url) {
  return fmt::format("{}://{}", url.scheme, url.authority);
}

// A node kills its guest when its record is missing. So it takes the store's own word for that, and
// not NoSuchBucket or the 404 of a proxy.
bool is_missing(const WebResponse& response) {
  return response.status == kNotFound && says_no_such_key(response.body);
}

}  // namespace

Bucket::Bucket(BucketAddress address)
    : address_(std::move(address)),
      origin_(origin_of(checked_store_url(address_.url))),
      path_(join(split(checked_store_url(address_.url).path, '/'), "/") + "/"),
      client_({.url = origin_,
               .max_connections = kMaxStoreConnections,
               .backoff = address_.backoff,
               .ca_file = address_.ca_file}) {}

std::optional<ObjectStore::Object> Bucket::get(const std::string& key) const {
  WebResponse response = send({"GET", target_of(key)});
  if (is_missing(response)) {
    return std::nullopt;
  }
  require_success(response);
  return Object{std::move(response.body), std::move(response.etag)};
}

bool Bucket::has(const std::string& key) const {
  const WebResponse response = send({"HEAD", target_of(key)});
  if (response.status != kNotFound) {
    require_success(response);
  }
  return response.is_success();
}

std::vector<std::string> Bucket::list(const std::string& folder) const {
  const std::string bucket = is_bucket_in_host_ ? "" : path_.substr(0, path_.find('/'));
  const std::string start = path_.substr(bucket.empty() ? 0 : bucket.size() + 1) + folder + "/";
  std::vector<std::string> keys;
  std::set<std::string> tokens;
  // libcurl 7 signs the query as it is given, so the parameters are in the signature's order.
  for (std::string resume;;) {
    const WebResponse response = send({"GET", fmt::format("/{}?{}list-type=2&prefix={}", bucket,
                                                          resume, http::percent_encode(start))});
    require_success(response);
    const ListingPage page = parse_listing(response.body);
    for (const std::string& key : page.keys) {
      if (key.starts_with(start)) {
        keys.push_back(key.substr(start.size()));
      }
    }
    if (page.next_token.empty()) {
      return keys;
    }
    if (!tokens.insert(page.next_token).second) {
      fail(ErrorCode::kUnavailable, "the listing of {} goes round in a circle", url_of(folder));
    }
    resume = fmt::format("continuation-token={}&", http::percent_encode(page.next_token));
  }
}

void Bucket::put(const std::string& key, std::string_view contents) const {
  require_success(send({"PUT", target_of(key), {}, contents}));
}

bool Bucket::put_if(const std::string& key, std::string_view contents,
                    const std::string& etag) const {
  std::string condition = etag.empty() ? "If-None-Match: *" : "If-Match: " + etag;
  if (address_.unquoted_etags) {
    std::erase(condition, '"');
  }
  const WebResponse response = send({"PUT", target_of(key), {condition}, contents});
  if (response.status == kConditionFailed || (is_missing(response) && !etag.empty())) {
    return false;
  }
  require_success(response);
  return true;
}

void Bucket::remove(const std::string& key) const {
  if (const WebResponse response = send({"DELETE", target_of(key)}); !is_missing(response)) {
    require_success(response);
  }
}

void Bucket::probe() {
  const std::string name = random_id();
  const std::string key = "probes/" + name;
  put(key, "first");
  try {
    probe_conditions(key);
    probe_listing("probes", name);
  } catch (const Error&) {
    remove(key);
    throw;
  }
  remove(key);
  if (get(key)) {
    fail(ErrorCode::kUnsupported,
         "the store {} still serves an object that was deleted: reach it with no cache between",
         address_.url);
  }
}

// Judges by what the object holds, since put_if() can return false for a write that it made.
void Bucket::probe_conditions(const std::string& key) const {
  const auto stored = [&] { return get(key).value_or(Object()); };
  const std::string etag = stored().etag;
  put_if(key, "second", etag);
  if (stored().contents != "second") {
    fail(ErrorCode::kUnsupported,
         "the store {} refuses a PUT whose If-Match has the object's own ETag, {}. {}",
         address_.url, quote(etag),
         address_.unquoted_etags
             ? R"(Try without "unquotedEtags" in the cluster's settings)"
             : R"(Some stores need "unquotedEtags": true in the cluster's settings)");
  }
  put_if(key, "exists already", "");
  put_if(key, "has changed", etag);
  if (stored().contents != "second") {
    fail(ErrorCode::kUnsupported,
         "the store {} ignores If-Match or If-None-Match on a PUT, and without them a sandbox "
         "could run on two nodes at once",
         address_.url);
  }
}

// An object's URL is the same whichever part names the bucket. Only a listing's differs.
void Bucket::probe_listing(const std::string& folder, const std::string& name) {
  std::string reason;
  for (const bool is_in_host : {false, true}) {
    is_bucket_in_host_ = is_in_host;
    try {
      if (std::ranges::count(list(folder), name) > 0) {
        return;
      }
    } catch (const Error& error) {
      reason = reason.empty() ? error.what() : reason;
    }
  }
  fail(ErrorCode::kUnsupported, "cannot list {}, which takes the right s3:ListBucket: {}",
       url_of(folder), reason.empty() ? "an object that was just written is left out" : reason);
}

// The file is read for each request, since something else renews it while sandboxes run.
Credentials Bucket::credentials() const {
  if (address_.credentials_file.empty()) {
    return {address_.access_key_id, address_.secret_access_key};
  }
  try {
    return parse_credentials(read_file(address_.credentials_file));
  } catch (const Error& error) {
    fail(ErrorCode::kUnavailable, "cannot use the store's credentials in {}: {}",
         address_.credentials_file.native(), error.what());
  }
}

WebResponse Bucket::send(WebRequest request) const {
  const Credentials signer = credentials();
  request.headers.push_back("x-amz-content-sha256: " + sha256_of(request.body));
  if (!signer.session_token.empty()) {
    request.headers.push_back("x-amz-security-token: " + signer.session_token);
  }
  if (!request.body.empty()) {
    request.headers.emplace_back("Content-Type: application/octet-stream");
  }
  request.signature_scope = fmt::format("aws:amz:{}:s3", address_.region);
  request.key_id = signer.access_key_id;
  request.secret = signer.secret_access_key;
  try {
    // S3's 409 means that another write of the key is under way, so it is never final.
    return client_.send(request, [&](const WebResponse& response) {
      return is_missing(response) || request.method == "HEAD";
    });
  } catch (const Error& error) {
    fail(ErrorCode::kUnavailable, "cannot reach the store {}: {}", address_.url, error.what());
  }
}

void Bucket::require_success(const WebResponse& response) const {
  if (!response.is_success()) {
    fail(ErrorCode::kUnavailable, "the store {} answered {}", address_.url, response.describe());
  }
}

}  // namespace hutch::cluster
