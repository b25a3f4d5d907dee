#include "service/cluster/web.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "http/tls.h"

namespace hutch::cluster {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kStallSeconds = 30;
constexpr size_t kMaxBodySize = 64 * kMiB;
constexpr size_t kShownSize = 300;

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList make_header_list(const std::vector<std::string>& headers) {
  HeaderList list(nullptr, curl_slist_free_all);
  for (const std::string& header : headers) {
    list.reset(curl_slist_append(list.release(), header.c_str()));
  }
  return list;
}

size_t collect(char* data, size_t /*one*/, size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  body.append(data, size);
  return body.size() <= kMaxBodySize ? size : 0;
}

void describe_request(CURL* curl, const WebRequest& request) {
  const auto set_text = [&](CURLoption option, const std::string& text) {
    if (!text.empty()) {
      curl_easy_setopt(curl, option, text.c_str());
    }
  };
  set_text(CURLOPT_URL, request.url);
  set_text(CURLOPT_CUSTOMREQUEST, request.method);
  set_text(CURLOPT_AWS_SIGV4, request.signature_scope);
  set_text(CURLOPT_USERNAME, request.key_id);
  set_text(CURLOPT_PASSWORD, request.secret);
  static const std::string system_roots = http::system_roots_file().value_or("");
  set_text(CURLOPT_CAINFO, request.ca_file.empty() ? system_roots : request.ca_file);
  set_text(CURLOPT_SSLCERT, request.certificate_file);
  set_text(CURLOPT_SSLKEY, request.private_key_file);
  curl_easy_setopt(curl, CURLOPT_NOBODY, long{request.method == "HEAD"});
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
}

}  // namespace

std::string WebResponse::describe() const {
  return fmt::format("{} {}", status, escape(trim(body).substr(0, kShownSize)));
}

WebResponse send_request(const WebRequest& request) {
  thread_local const Handle handle(curl_easy_init(), curl_easy_cleanup);
  CURL* const curl = handle.get();
  curl_easy_reset(curl);
  describe_request(curl, request);

  WebResponse response;
  const HeaderList headers = make_header_list(request.headers);
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (result != CURLE_OK) {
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
