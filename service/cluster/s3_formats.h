#pragma once

#include <string>
#include <string_view>
#include <vector>

// The texts that come from an S3 store, and from whatever issues its credentials.
namespace hutch::cluster {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  // Empty unless the credentials are temporary.
  std::string session_token;
};

// Reads the JSON that an AWS `credential_process` prints. Throws kMalformedData, and never repeats
// any of the text.
Credentials parse_credentials(std::string_view text);

// One reply to ListObjectsV2.
struct ListingPage {
  std::vector<std::string> keys;
  // What asks for the next page. Empty on the last.
  std::string next_token;
};

// Throws kUnavailable, also for a page that is truncated and names no next one.
ListingPage parse_listing(const std::string& xml);

// Whether this is the body of the store's own reply that an object does not exist.
bool says_no_such_key(std::string_view body);

}  // namespace hutch::cluster
