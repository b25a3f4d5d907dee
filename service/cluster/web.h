#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "service/cluster/backoff.h"

// HTTP requests to the store and to Nomad, through libcurl, with both bodies in memory.
namespace hutch::cluster {

struct WebRequest {
  std::string method;
  // The path and the query, percent-encoded.
  std::string target;
  std::vector<std::string> headers;
  std::string_view body;

  // For AWS Signature Version 4: a scope such as "aws:amz:REGION:s3", and the key to sign with.
  // They may be empty.
  std::string signature_scope;
  std::string key_id;
  std::string secret;
};

struct WebResponse {
  long status = 0;
  std::string etag;
  std::string body;

  bool is_success() const { return status / 100 == 2; }
  // The status and the start of the body, safe to print.
  std::string describe() const;
};

struct WebServer {
  // Such as https://example.com:8443. Each request's target is appended to it.
  std::string url;
  size_t max_connections = 1;
  Backoff backoff;

  // These may be empty.
  std::string ca_file;
  std::string certificate_file;
  std::string private_key_file;
  // The name to ask for in TLS, and to find in the certificate, in place of the URL's host.
  std::string tls_name;
};

// A bounded pool of connections to one server. It follows http_proxy and its like, except to
// loopback. Safe from many threads.
class WebClient {
 public:
  // Tells the server's own reply that something does not exist from any other 404 or 409, such as
  // that of a proxy which has lost its back end.
  using IsFinal = std::function<bool(const WebResponse&)>;

  // Throws kInvalidArgument for a bad URL.
  explicit WebClient(WebServer server);

  // Sends the request again after no reply, a cut reply, 408, 429, 5xx, and a 404 or 409 that is
  // not final. So the server may act on it more than once. Returns the last reply, or throws
  // kUnavailable if the last attempt had none.
  WebResponse send(const WebRequest& request, const IsFinal& is_final) const;

 private:
  // A libcurl easy handle, which keeps one connection open.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  // The handle returns to the pool when the result is dropped.
  std::shared_ptr<void> borrow_handle() const;
  void describe_server(void* curl) const;
  WebResponse send_once(const WebRequest& request) const;

  WebServer server_;
  bool is_loopback_ = false;
  // With a `tls_name`, which takes the host's place in `server_.url`: where to connect instead, for
  // CURLOPT_CONNECT_TO, and the Host header that names that place.
  std::vector<std::string> connect_to_;
  std::string host_header_;

  // Guards the two members below. No other lock is taken under it.
  mutable std::mutex mutex_;
  mutable std::vector<Handle> idle_;
  mutable size_t borrowed_ = 0;
  mutable std::condition_variable returned_;
};

}  // namespace hutch::cluster
