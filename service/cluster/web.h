#pragma once

#include <string>
#include <string_view>
#include <vector>

// Whole requests to other people's servers, through libcurl.
namespace hutch::cluster {

struct WebRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::string_view body;

  // Any of the rest may be empty.
  // Such as "aws:amz:REGION:s3", with the key to sign by.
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
