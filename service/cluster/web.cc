#include "service/cluster/web.h"

#include <arpa/inet.h>

#include <array>
#include <thread>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "http/curl.h"
#include "http/tls.h"

namespace hutch::cluster {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kStallSeconds = 30;
constexpr size_t kMaxBodySize = 64 * kMiB;
constexpr size_t kShownSize = 300;

using http::CurlList;
using http::make_curl_list;
using http::url_part;

// `host` is as in a URL. Connecting to an unspecified address reaches loopback too.
bool is_loopback_host(const std::string& host) {
  if (in_addr address{}; ::inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return address.s_addr == INADDR_ANY || ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  if (in6_addr address{};
      host.starts_with('[') &&
      ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
  }
  // RFC 6761, section 6.3.
  const std::string name = "." + to_lower(host);
  return name.ends_with(".localhost") || name.ends_with(".localhost.");
}

bool may_pass(const WebResponse& response, const WebClient::IsFinal& is_final) {
  const long status = response.status;
  return status == 408 || status == 429 || (status >= 500 && status != 501) ||
         ((status == 404 || status == 409) && !is_final(response));
}

size_t collect(char* data, size_t /*one*/, size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  body.append(data, size);
  return body.size() <= kMaxBodySize ? size : 0;
}

void set_text(CURL* curl, CURLoption option, const std::string& text) {
  if (!text.empty()) {
    curl_easy_setopt(curl, option, text.c_str());
  }
}

void describe_request(CURL* curl, const WebRequest& request) {
  set_text(curl, CURLOPT_CUSTOMREQUEST, request.method);
  set_text(curl, CURLOPT_AWS_SIGV4, request.signature_scope);
  set_text(curl, CURLOPT_USERNAME, request.key_id);
  set_text(curl, CURLOPT_PASSWORD, request.secret);
  curl_easy_setopt(curl, CURLOPT_NOBODY, long{request.method == "HEAD"});
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
  }
}

}  // namespace

std::string WebResponse::describe() const {
  return fmt::format("{} {}", status, escape(trim(body).substr(0, kShownSize)));
}

WebClient::WebClient(WebServer server) : server_(std::move(server)) {
  // libcurl's own parser, so that the host that is judged here is the one that it connects to.
  const http::CurlUrl url(curl_url(), curl_url_cleanup);
  const auto set_part = [&](CURLUPart part, const std::string& text) {
    if (const CURLUcode result = curl_url_set(url.get(), part, text.c_str(), CURLU_GUESS_SCHEME);
        result != CURLUE_OK) {
      fail(ErrorCode::kInvalidArgument, "cannot use {} in a URL: {}", quote(text),
           curl_url_strerror(result));
    }
  };
  set_part(CURLUPART_URL, server_.url);
  const std::string host = url_part(url.get(), CURLUPART_HOST);
  is_loopback_ = is_loopback_host(host);
  if (!server_.tls_name.empty() && url_part(url.get(), CURLUPART_SCHEME) == "https") {
    const std::string port = url_part(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT);
    connect_to_ = {fmt::format("::{}:{}", host, port)};
    host_header_ = fmt::format("Host: {}:{}", host, port);
    set_part(CURLUPART_HOST, server_.tls_name);
    server_.url = url_part(url.get(), CURLUPART_URL);
  }
  if (server_.url.ends_with('/')) {
    server_.url.pop_back();
  }
  if (server_.ca_file.empty()) {
    server_.ca_file = http::system_roots_file().value_or("");
  }
  // So that giving a handle back cannot throw.
  idle_.reserve(server_.max_connections);
}

WebResponse WebClient::send(const WebRequest& request, const IsFinal& is_final) const {
  const Backoff& backoff = server_.backoff;
  const Deadline give_up = Clock::now() + backoff.time_limit;
  for (int attempt = 1;; ++attempt) {
    const auto is_last = [&] { return attempt >= backoff.attempts || Clock::now() > give_up; };
    try {
      WebResponse response = send_once(request);
      if (!may_pass(response, is_final) || is_last()) {
        return response;
      }
    } catch (const Error&) {
      if (is_last()) {
        throw;
      }
    }
    std::this_thread::sleep_for(backoff.delay(attempt));
  }
}

std::shared_ptr<void> WebClient::borrow_handle() const {
  std::unique_lock lock(mutex_);
  if (!returned_.wait_for(lock, std::chrono::seconds(kStallSeconds),
                          [&] { return borrowed_ < server_.max_connections; })) {
    fail(ErrorCode::kUnavailable, "all {} connections to it are busy", server_.max_connections);
  }
  if (idle_.empty()) {
    idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  }
  CURL* const curl = idle_.back().release();
  idle_.pop_back();
  ++borrowed_;
  lock.unlock();
  return {curl, [this](CURL* used) {
            // Forgets the options, which point into the request, and keeps the connection.
            curl_easy_reset(used);
            const std::scoped_lock relock(mutex_);
            idle_.emplace_back(used, curl_easy_cleanup);
            --borrowed_;
            returned_.notify_one();
          }};
}

void WebClient::describe_server(CURL* curl) const {
  set_text(curl, CURLOPT_CAINFO, server_.ca_file);
  set_text(curl, CURLOPT_SSLCERT, server_.certificate_file);
  set_text(curl, CURLOPT_SSLKEY, server_.private_key_file);
  if (is_loopback_) {
    // A proxy would reach its own loopback, and would read the request's token on the way.
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
  }
  curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
}

WebResponse WebClient::send_once(const WebRequest& request) const {
  std::vector<std::string> header_lines = request.headers;
  if (!host_header_.empty()) {
    header_lines.push_back(host_header_);
  }
  const CurlList headers = make_curl_list(header_lines);
  const CurlList connect_to = make_curl_list(connect_to_);
  WebResponse response;
  std::array<char, CURL_ERROR_SIZE> reason{};

  const std::shared_ptr<void> handle = borrow_handle();
  CURL* const curl = handle.get();
  describe_server(curl);
  describe_request(curl, request);
  set_text(curl, CURLOPT_URL, server_.url + request.target);
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, connect_to.get());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  if (const CURLcode result = curl_easy_perform(curl); result != CURLE_OK) {
    fail(ErrorCode::kUnavailable, "{}",
         reason[0] != 0 ? reason.data() : curl_easy_strerror(result));
  }

  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_header* etag = nullptr;
  if (curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK) {
    response.etag = etag->value;
  }
  return response;
}

}  // namespace hutch::cluster
