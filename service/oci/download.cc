#include "service/oci/download.h"

#include <netdb.h>

#include <array>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/text.h"
#include "http/curl.h"
#include "http/tls.h"
#include "network/host_routes.h"
#include "network/policy/closed_ranges.h"

namespace hutch::oci {
namespace {

constexpr long kDialSeconds = 15;
// A transfer that is slower than this for so long is given up.
constexpr long kSlowestBytesPerSecond = 256;
constexpr long kSlowSeconds = 30;
constexpr size_t kMaxComplaintSize = 4096;

struct Route {
  // Whether the host's name resolves here.
  bool is_known = false;
  // Those of its addresses that may be dialled, as CURLOPT_RESOLVE takes them.
  std::vector<std::string> allowed;
  // Whether it goes through DownloadRules::proxy.
  bool is_proxied = false;
};

Route judge_route(const WebAddress& address, const DownloadRules& rules) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  Route route{.is_known = ::getaddrinfo(address.host.c_str(), nullptr, &hints, &found) == 0};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> list(found, ::freeaddrinfo);
  route.is_proxied = rules.proxy != nullptr;
  network::Refusal refusal;
  std::vector<std::string> direct;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const network::Endpoint one{network::Endpoint::from(*each->ai_addr).address, address.port};
    if (network::Refusal reason = rules.judge(address.host, one)) {
      refusal = std::move(reason);
      continue;
    }
    const std::string text = one.address.text();
    route.allowed.push_back(one.address.is_ipv4() ? text : "[" + text + "]");
    if (rules.proxy != nullptr &&
        !rules.proxy->carries(
            {one, network::HostRoutes().reach(one.address) == network::Reach::kThisHost},
            address.host)) {
      direct.push_back(route.allowed.back());
    }
  }
  if (!direct.empty()) {
    return {.is_known = true, .allowed = std::move(direct)};
  }
  if (route.is_proxied && !route.is_known) {
    refusal = rules.proxy->judge_unresolved(address.host);
  }
  // A proxy may dial any address of the name, and so all must be allowed.
  if (refusal && (route.allowed.empty() || route.is_proxied)) {
    fail(ErrorCode::kPermissionDenied, "{} may not be reached: {}", escape(address.host), *refusal);
  }
  return route;
}

// The lines for CURLOPT_RESOLVE that keep libcurl to the addresses that were judged. If the name
// does not resolve here, a proxy may know it. libcurl is then given an address that leads nowhere.
std::vector<std::string> pins_of(const WebAddress& address, const Route& route) {
  // An address needs no pin, and libcurl cannot read that of an IPv6 address.
  if (network::Address::parse(address.host)) {
    return {};
  }
  return {fmt::format("{}:{}:{}", address.host, address.port,
                      route.is_known ? join(route.allowed, ",") : "255.255.255.255")};
}

// Returns the headers for the proxy, which must outlive the transfer.
http::CurlList use_proxy(CURL* curl, const network::UpstreamProxy& proxy) {
  std::vector<std::string> lines;
  if (!proxy.credentials().empty()) {
    lines.push_back("Proxy-Authorization: Basic " + proxy.credentials());
  }
  http::CurlList headers = http::make_curl_list(lines);
  curl_easy_setopt(curl, CURLOPT_PROXY, ("http://" + proxy.address().text()).c_str());
  // Otherwise libcurl would heed no_proxy.
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  curl_easy_setopt(curl, CURLOPT_PROXYHEADER, headers.get());
  return headers;
}

void note_proxy_failure(CURL* curl, CURLcode code, const network::UpstreamProxy& proxy,
                        DownloadResult& result) {
  if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_PROXY) {
    result.failure = "the service's proxy is out of reach: " + result.failure;
    return;
  }
  long status = result.status;
  if (status != network::UpstreamProxy::kLoginRequired) {
    curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &status);
  }
  if (status >= 300) {
    result = {.failure = proxy.describe_refusal(static_cast<int>(status)),
              .has_connected = status >= 500};
  }
}

// No exception may pass through libcurl, so its callbacks keep theirs here.
struct Transfer {
  CURL* curl;
  const Download& request;
  const std::stop_token& stop;
  DownloadResult result = {};
  uint64_t received = 0;
  std::exception_ptr thrown = nullptr;

  bool take(std::string_view bytes) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &result.status);
    if (result.status != 200 && result.status != 206) {
      result.complaint += bytes;
      return result.complaint.size() < kMaxComplaintSize;
    }
    // A server may ignore a Range.
    const uint64_t unwanted = result.status == 200 ? request.skipped : 0;
    const uint64_t before = std::exchange(received, received + bytes.size());
    bytes.remove_prefix(std::min<uint64_t>(unwanted - std::min(unwanted, before), bytes.size()));
    request.sink(to_bytes(bytes));
    return true;
  }

  static size_t on_body(char* data, size_t /*one*/, size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return transfer.take({data, size}) ? size : 0;
    } catch (...) {
      transfer.thrown = std::current_exception();
      return 0;
    }
  }

  static int on_progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Transfer*>(self)->stop.stop_requested() ? 1 : 0;
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                  : "";
  }
};

void trust_roots(CURL* curl, const std::string& added) {
  const std::optional<Path> system = http::system_roots_file();
  std::string roots = (system ? read_file_if_present(*system).value_or("") : "") + "\n" + added;
  curl_blob blob{.data = roots.data(), .len = roots.size(), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
}

}  // namespace

WebAddress WebAddress::of(const std::string& text, const std::string& base) {
  const http::CurlUrl url(curl_url(), curl_url_cleanup);
  curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0);
  const bool is_url = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  const std::string scheme = http::url_part(url.get(), CURLUPART_SCHEME);
  std::string host = to_lower(http::url_part(url.get(), CURLUPART_HOST));
  // libcurl may turn a name that is not ASCII into another before it looks it up.
  if (!is_url || (scheme != "http" && scheme != "https") ||
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-[]:") != host.npos) {
    fail(ErrorCode::kInvalidArgument, "{} is no HTTP address", quote(text.substr(0, 200)));
  }
  std::erase_if(host, [](char each) { return each == '[' || each == ']'; });
  const std::string port = http::url_part(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT);
  return {http::url_part(url.get(), CURLUPART_URL), scheme == "https", std::move(host),
          parse_integer<uint16_t>(port).value_or(0)};
}

bool WebAddress::has_origin_of(const WebAddress& other) const {
  return is_https == other.is_https && host == other.host && port == other.port;
}

bool WebAddress::is_loopback() const {
  const std::optional<network::Address> address = network::Address::parse(host);
  return address ? network::is_loopback(*address) : host == "localhost";
}

DownloadResult download(const Download& request, const DownloadRules& rules) {
  throw_if_cancelled(rules.stop);
  const Route route = judge_route(request.address, rules);
  const http::CurlList resolved = http::make_curl_list(pins_of(request.address, route));
  std::vector<std::string> lines = request.headers;
  if (request.skipped > 0) {
    lines.push_back(fmt::format("Range: bytes={}-", request.skipped));
  }
  const http::CurlList headers = http::make_curl_list(lines);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  CURL* const curl = handle.get();
  Transfer transfer{curl, request, rules.stop};
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl, CURLOPT_URL, request.address.url.c_str());
  curl_easy_setopt(curl, CURLOPT_RESOLVE, resolved.get());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "hutch/" HUTCH_VERSION);
  if (request.form) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.form->c_str());
  }
  const http::CurlList proxy_headers =
      route.is_proxied ? use_proxy(curl, *rules.proxy) : http::make_curl_list({});
  if (!route.is_proxied && (rules.proxy != nullptr || request.address.is_loopback())) {
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
  }
  if (request.address.is_https) {
    trust_roots(curl, rules.ca_roots);
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L * 1024);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kDialSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, kSlowestBytesPerSecond);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSlowSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Transfer::on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());

  const CURLcode code = curl_easy_perform(curl);
  if (transfer.thrown) {
    std::rethrow_exception(transfer.thrown);
  }
  throw_if_cancelled(rules.stop);
  DownloadResult& result = transfer.result;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &result.status);
  result.location = transfer.header("Location");
  result.challenge = transfer.header("WWW-Authenticate");
  result.is_not_tls = code == CURLE_SSL_CONNECT_ERROR;
  result.has_connected = code != CURLE_COULDNT_CONNECT && code != CURLE_COULDNT_RESOLVE_PROXY &&
                         code != CURLE_PEER_FAILED_VERIFICATION && !result.is_not_tls &&
                         (code != CURLE_OPERATION_TIMEDOUT || result.status != 0);
  if (code != CURLE_OK && code != CURLE_WRITE_ERROR) {
    result.failure = route.is_known || route.is_proxied || code != CURLE_COULDNT_CONNECT
                         ? escape(reason[0] != 0 ? reason.data() : curl_easy_strerror(code))
                         : "its name does not resolve";
  }
  if (route.is_proxied) {
    note_proxy_failure(curl, code, *rules.proxy, result);
  }
  return result;
}

}  // namespace hutch::oci
