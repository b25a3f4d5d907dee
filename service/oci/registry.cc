#include "service/oci/registry.h"

#include <algorithm>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "http/url.h"

namespace hutch::oci {
namespace {

using http::Json;

constexpr int kMaxRedirects = 8;
// In a row that bring no byte, and in all.
constexpr int kMaxFruitlessAttempts = 4;
constexpr int kMaxAttempts = 200;
constexpr auto kFirstRetryDelay = std::chrono::milliseconds(250);

constexpr const char* kAccept =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, */*";

Sink appending_to(std::string& text) {
  return [&text](Bytes bytes) {
    text += to_string_view(bytes);
    if (text.size() > kMaxDocumentSize) {
      fail(ErrorCode::kLimitExceeded, "the registry sent a document of more than {}",
           format_size(kMaxDocumentSize));
    }
  };
}

bool is_success(const DownloadResult& result) {
  return (result.status == 200 || result.status == 206) && result.failure.empty();
}

bool may_pass(const DownloadResult& result) {
  return result.failure.empty()
             ? result.status == 408 || result.status == 429 || result.status >= 500
             : result.has_connected;
}

// Only a registry's own kind of message is shown, since any other server might be a private one.
std::string message_in(const DownloadResult& result) try {
  const Json answer = Json::parse(result.complaint);
  const Json::Array& errors = answer["errors"].items();
  return errors.empty() ? "" : ": " + escape(errors.front()["message"].text().substr(0, 300));
} catch (const Error&) {
  return "";
}

std::string basic_authorization(const RegistryAccess& access) {
  return "Authorization: Basic " + http::to_base64(access.username + ":" + access.password);
}

}  // namespace

std::map<std::string, std::string> parse_challenge(std::string_view header) {
  const auto take_until = [&](std::string_view ends) {
    const std::string_view taken = header.substr(0, header.find_first_of(ends));
    header.remove_prefix(std::min(taken.size() + 1, header.size()));
    return taken;
  };
  std::map<std::string, std::string> parameters{{"", to_lower(take_until(" "))}};
  while (!header.empty()) {
    const std::string name = to_lower(trim(take_until("=")));
    header = trim(header);
    std::string value;
    if (header.starts_with('"')) {
      header.remove_prefix(1);
      value = take_until("\"");
      take_until(",");
    } else {
      value = trim(take_until(","));
    }
    parameters.emplace(name, std::move(value));
  }
  return parameters;
}

Repository::Repository(Reference reference, std::string host, RegistryAccess access,
                       DownloadRules rules)
    : reference_(std::move(reference)),
      host_(std::move(host)),
      access_(std::move(access)),
      rules_(std::move(rules)),
      is_https_(!access_.plain_http) {}

// Whoever adds roots or does without TLS may be talking to an impostor of their own.
std::string Repository::identity() const {
  return fmt::format("repository {} {}/{} {}", is_https_, host_, reference_.repository,
                     digest_of(access_.ca_roots));
}

ImagePlan Repository::plan() {
  const std::string& digest = reference_.digest;
  const std::string top = read_document("manifests/" + (digest.empty() ? reference_.tag : digest));
  if (!digest.empty() && digest_of(top) != digest) {
    fail(ErrorCode::kInvalidArgument, "the registry sent a manifest with the wrong digest, {}",
         digest_of(top));
  }
  return plan_image(top, [&](const Descriptor& document, bool is_manifest) {
    return read_document((is_manifest ? "manifests/" : "blobs/") + document.digest);
  });
}

void Repository::read_blob(const Descriptor& blob, const Sink& sink) {
  get("blobs/" + blob.digest, sink);
}

std::string Repository::read_document(const std::string& path) {
  std::string text;
  get(path, appending_to(text));
  return text;
}

void Repository::get(const std::string& path, const Sink& sink) {
  uint64_t received = 0;
  const Sink counting = [&](Bytes bytes) {
    received += bytes.size();
    sink(bytes);
  };
  for (int attempt = 1, fruitless = 0;; ++attempt) {
    const uint64_t before = received;
    DownloadResult result = get_once(path, counting, received);
    // A token lasts only minutes, so any request may need a new one.
    if (result.status == 401 && !result.challenge.empty()) {
      log_in(result.challenge);
      result = get_once(path, counting, received);
    }
    if (is_success(result)) {
      return;
    }
    fruitless = received > before ? 0 : fruitless + 1;
    if (!may_pass(result) || fruitless == kMaxFruitlessAttempts || attempt == kMaxAttempts) {
      refuse(result);
    }
    wait_ready(-1, 0, Clock::now() + kFirstRetryDelay * (1 << fruitless) / 2, rules_.stop);
  }
}

DownloadResult Repository::get_once(const std::string& path, const Sink& sink, uint64_t skipped) {
  const WebAddress registry = WebAddress::of(fmt::format(
      "{}://{}/v2/{}/{}", is_https_ ? "https" : "http", host_, reference_.repository, path));
  Download request{.address = registry, .sink = sink, .skipped = skipped};
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    const bool is_registry = request.address.has_origin_of(registry);
    request.headers = {kAccept};
    if (const std::lock_guard lock(mutex_); is_registry && !authorization_.empty()) {
      request.headers.push_back(authorization_);
    }
    DownloadResult result = download(request, rules_);
    // Like Docker, this takes a registry on loopback that has no TLS. It shows at the first
    // request.
    if (result.is_not_tls && redirects == 0 && registry.is_loopback() &&
        path.starts_with("manifests/")) {
      is_https_ = false;
      return get_once(path, sink, skipped);
    }
    if (result.status / 100 != 3 || result.location.empty()) {
      result.challenge = is_registry ? result.challenge : "";
      return result;
    }
    request.address = WebAddress::of(result.location, request.address.url);
    // Nothing but TLS vouches for the manifest of a tag.
    if (is_https_ && !request.address.is_https && path.starts_with("manifests/")) {
      fail(ErrorCode::kPermissionDenied, "{} redirects to an address without TLS", host_);
    }
  }
  fail(ErrorCode::kUnavailable, "{} redirects more than {} times", host_, kMaxRedirects);
}

void Repository::log_in(const std::string& challenge) {
  std::map<std::string, std::string> parameters = parse_challenge(challenge);
  const std::lock_guard lock(mutex_);
  if (parameters[""] == "bearer") {
    authorization_ = "Authorization: Bearer " + fetch_token(std::move(parameters));
  } else if (!access_.username.empty()) {
    authorization_ = basic_authorization(access_);
  }
}

std::string Repository::fetch_token(std::map<std::string, std::string> challenge) {
  const std::string realm = challenge["realm"];
  const std::string query =
      fmt::format("service={}&scope={}", http::percent_encode(challenge["service"]),
                  http::percent_encode(fmt::format("repository:{}:pull", reference_.repository)));
  std::string answer;
  Download request{.sink = appending_to(answer)};
  if (access_.username == kIdentityTokenUser) {
    request.address = WebAddress::of(realm);
    request.form = fmt::format("{}&grant_type=refresh_token&client_id=hutch&refresh_token={}",
                               query, http::percent_encode(access_.password));
  } else {
    request.address = WebAddress::of(realm + (realm.find('?') == realm.npos ? "?" : "&") + query);
    if (!access_.username.empty()) {
      request.headers = {basic_authorization(access_)};
    }
  }
  if (is_https_ && !request.address.is_https && !access_.username.empty()) {
    fail(ErrorCode::kPermissionDenied, "{} wants the password sent without TLS", host_);
  }
  if (const DownloadResult result = download(request, rules_); !is_success(result)) {
    refuse(result);
  }
  const Json json = parse_document(answer);
  const Json& token = json["token"].is_null() ? json["access_token"] : json["token"];
  // It goes into a header.
  const auto is_visible = [](char each) { return each > ' ' && each <= '~'; };
  if (!token.is<std::string>() || !std::ranges::all_of(token.text(), is_visible)) {
    fail(ErrorCode::kUnavailable, "the token service of {} gave no token", host_);
  }
  return token.text();
}

void Repository::refuse(const DownloadResult& result) const {
  if (result.is_not_tls) {
    fail(ErrorCode::kUnavailable, "{} did not answer with TLS ({}); --plain-http does without",
         host_, result.failure);
  }
  if (!result.failure.empty()) {
    fail(ErrorCode::kUnavailable, "{} {}: {}",
         result.status == 0 ? "cannot reach" : "the download was cut by", host_, result.failure);
  }
  if (result.status == 401 || result.status == 403) {
    // Registries answer so for a repository that does not exist, too.
    fail(ErrorCode::kPermissionDenied, "{} {}{}", host_,
         access_.username.empty() ? "has no such image, or wants a login"
                                  : fmt::format("refused the login of {}, or has no such image",
                                                quote(access_.username)),
         message_in(result));
  }
  fail(result.status == 404 ? ErrorCode::kImageNotFound : ErrorCode::kUnavailable,
       "{} answered {}{}", host_, result.status, message_in(result));
}

}  // namespace hutch::oci
