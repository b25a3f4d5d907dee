#include "service/cluster/s3_formats.h"

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/fail.h"
#include "http/json.h"

namespace hutch::cluster {

Credentials parse_credentials(std::string_view text) {
  http::Json json;
  try {
    json = http::Json::parse(text);
  } catch (const Error&) {
    // The parser's message quotes what it has read.
    fail(ErrorCode::kMalformedData, "it is not JSON");
  }
  // The values go into headers.
  const auto word = [&](std::string_view name) {
    const http::Json& value = json[name];
    if (!value.is<std::string>() ||
        !std::ranges::all_of(value.text(), [](char c) { return c >= ' ' && c <= '~'; })) {
      fail(ErrorCode::kMalformedData, "it needs {}, as a string of printable ASCII", name);
    }
    return value.text();
  };
  return {word("AccessKeyId"), word("SecretAccessKey"),
          json["SessionToken"].is_null() ? "" : word("SessionToken")};
}

ListingPage parse_listing(const std::string& xml) try {
  std::istringstream text(xml);
  boost::property_tree::ptree document;
  boost::property_tree::read_xml(text, document);
  const boost::property_tree::ptree& result = document.get_child("ListBucketResult");
  ListingPage page;
  for (const auto& [name, element] : result) {
    if (name == "Contents") {
      page.keys.push_back(element.get<std::string>("Key"));
    }
  }
  // No default: the garbage collector must never take part of a listing for all of it.
  if (result.get<bool>("IsTruncated")) {
    page.next_token = result.get("NextContinuationToken", "");
    if (page.next_token.empty()) {
      fail(ErrorCode::kUnavailable, "the store's listing is truncated, and names no next page");
    }
  }
  return page;
} catch (const boost::property_tree::ptree_error& error) {
  fail(ErrorCode::kUnavailable, "the store's listing makes no sense: {}", error.what());
}

bool says_no_such_key(std::string_view body) {
  return body.find("<Code>NoSuchKey</Code>") != std::string_view::npos;
}

}  // namespace hutch::cluster
