#pragma once

#include <string>
#include <string_view>
#include <vector>

// HTTP requests to the store and to Nomad, through libcurl, with both bodies in memory.
namespace hutch::cluster {

struct WebRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::string_view body;

  // Any of the rest may be empty.
  // For AWS Signature Version 4: a scope such as "aws:amz:REGION:s3", and the key to sign with.
  std::string signature_scope;
  std::string key_id;
  std::string secret;
  std::string ca_file;
  std::string certificate_file;
  std::string private_key_file;
};

struct WebResponse {
  long status = 0;
  std::string etag;
  std::string body;

  bool is_success() const { return status / 100 == 2; }
  // The status and the start of the body, safe to print.
  std::string describe() const;
};

// Throws kUnavailable if there is no answer, or it stalls. Each thread keeps its connections.
WebResponse send_request(const WebRequest& request);

}  // namespace hutch::cluster
