#include "http/url.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::http {

namespace urls = boost::urls;

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::string percent_decode(std::string_view text) {
  const auto encoded = urls::make_pct_string_view(text);
  if (!encoded) {
    fail(ErrorCode::kInvalidArgument, "{} has a % that begins no escape",
         quote(text.substr(0, 100)));
  }
  return encoded->decode();
}

namespace {

// Forms, and so URLSearchParams and urlencode(), write a space as a plus.
std::string decoded_parameter(urls::pct_string_view text) {
  urls::encoding_opts options;
  options.space_as_plus = true;
  return text.decode(options);
}

}  // namespace

Target parse_target(std::string_view text) {
  const auto url = urls::parse_origin_form(text);
  if (!url) {
    fail(ErrorCode::kInvalidArgument,
         "the request's target is not a valid path and query; percent-encode its special "
         "characters");
  }
  Target target;
  for (const auto segment : url->encoded_segments()) {
    target.segments.push_back(segment.decode());
  }
  for (const auto parameter : url->encoded_params()) {
    if (!parameter.key.empty() || parameter.has_value) {
      target.query.emplace_back(decoded_parameter(parameter.key),
                                decoded_parameter(parameter.value));
    }
  }
  return target;
}

Url parse_url(std::string_view text) {
  const auto parsed = urls::parse_uri(text);
  if (!parsed) {
    fail(ErrorCode::kInvalidArgument, "'{}' is not a URL", text);
  }
  urls::url url(*parsed);
  url.normalize_scheme();
  url.normalize_authority();
  const auto port = parse_integer<uint16_t>(url.port());
  if (!port && !url.port().empty()) {
    fail(ErrorCode::kInvalidArgument, "the port in '{}' must be between 0 and 65535", text);
  }
  return {.scheme = std::string(url.scheme()),
          .host = url.host_address(),
          .port = port,
          .authority = std::string(url.encoded_host_and_port()),
          .path = url.path()};
}

std::string format_target(const Target& target) {
  std::string text;
  for (const std::string& segment : target.segments) {
    text += '/' + percent_encode(segment);
  }
  char separator = '?';
  for (const auto& [key, value] : target.query) {
    text += std::exchange(separator, '&') + percent_encode(key) + '=' + percent_encode(value);
  }
  return text;
}

}  // namespace hutch::http
