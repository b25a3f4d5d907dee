#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/file.h"
#include "http/client.h"
#include "http/json.h"
#include "http/url.h"
#include "hutch/error.h"

namespace hutch::client {

using http::Json;

// Where a service is, and how to authenticate to it.
struct ServiceAddress {
  // unix:///path/to/socket, http://host:port or https://host:port.
  std::string url;
  std::string api_key;
  // PEM certificates to trust besides the system's.
  std::optional<Path> ca_file;

  static ServiceAddress of_socket(const Path& socket);
  // From HUTCH_URL, HUTCH_API_KEY and HUTCH_CA_FILE. Nothing if there is no HUTCH_URL.
  static std::optional<ServiceAddress> from_environment();
};

// A Hutch service, through its HTTP API. What the service refuses is thrown as an Error with the
// service's own code and message. Connections are kept between calls. Safe from many threads.
class Client {
 public:
  explicit Client(const ServiceAddress& address);

  // Sends JSON and returns the JSON answer. A null stands for no body.
  Json request(std::string method, const http::Target& target, const Json& body = {},
               const std::stop_token& stop = {});

  // Sends JSON, for an answer that is streamed. Read the answer through accepted().
  std::unique_ptr<http::Call> send(std::string method, const http::Target& target,
                                   const Json& body = {}, const std::stop_token& stop = {});

  // Starts a request whose body the caller then writes to request().
  std::unique_ptr<http::Call> begin_upload(std::string method, const http::Target& target,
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

// Waits for the answer and gives its body, or throws the problem that it reports.
http::BodyReader& accepted(http::Call& call);
Json accepted_json(http::Call& call);

// The Error that a problem document stands for.
Error problem_error(const Json& problem);

}  // namespace hutch::client
