#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/file.h"
#include "client/answer.h"
#include "client/bytes.h"
#include "http/client.h"
#include "http/json.h"
#include "http/url.h"
#include "hutch/error.h"

namespace hutch::client {

// Where a service is, and how to authenticate to it.
struct ServiceAddress {
  // unix:///path/to/socket, http://host:port or https://host:port.
  std::string url;
  std::string api_key;
  // PEM certificates to trust besides the system's.
  std::optional<Path> ca_file;

  static ServiceAddress of_socket(const Path& socket);
  // The same, with any HUTCH_API_KEY.
  static ServiceAddress of_socket_with_key(const Path& socket);
  // From HUTCH_URL, HUTCH_API_KEY and HUTCH_CA_FILE. Nothing if there is no HUTCH_URL.
  static std::optional<ServiceAddress> from_environment();
};

// A Hutch service, through its HTTP API. What the service refuses is thrown as an Error with the
// service's own code and message. A call that is refused with Retry-After is repeated for up to a
// minute, and then throws RetryLater. Connections are kept between calls. Safe from many threads.
class Client {
 public:
  explicit Client(const ServiceAddress& address);

  // Sends JSON and returns the JSON answer. A null stands for no body.
  Json request(const std::string& method, const http::Target& target, const Json& body = {},
               const std::stop_token& stop = {});

  // Sends JSON, for an answer that is streamed. Returns once the head of a success has come.
  std::unique_ptr<http::Call> open(const std::string& method, const http::Target& target,
                                   const Json& body = {}, const std::stop_token& stop = {});

  // Sends JSON once, and leaves the answer to the caller, whatever its status.
  std::unique_ptr<http::Call> send(std::string method, const http::Target& target,
                                   const Json& body = {}, const std::stop_token& stop = {});

  // Sends all that `source` gives, and returns the JSON answer.
  Json upload(std::string method, const http::Target& target, const ByteSource& source,
              const std::stop_token& stop = {});

  // The same, for an answer that is streamed.
  std::unique_ptr<http::Call> open_upload(std::string method, const http::Target& target,
                                          const ByteSource& source,
                                          const std::stop_token& stop = {});

  // Upgrades the connection, after which the stream() of the result carries raw bytes.
  std::unique_ptr<http::Call> upgrade_to_tcp(const http::Target& target,
                                             const std::stop_token& stop = {});

 private:
  http::Request head(std::string method, const http::Target& target) const;

  http::Url url_;
  std::string api_key_;
  http::Client connections_;
};

}  // namespace hutch::client
