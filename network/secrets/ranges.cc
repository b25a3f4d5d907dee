#include "network/secrets/ranges.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::network {
namespace {

constexpr int kPartialContent = 206;
constexpr int kRangeNotSatisfiable = 416;
// Servers hold an offset in 63 bits.
constexpr uint64_t kMaxOffset = INT64_MAX;

// "UNIT FIRST-LAST", in which either number may be missing.
std::optional<ByteRange> parse_range(std::string_view unit, std::string_view text) {
  const size_t dash = text.find('-');
  if (!http::equal_ignoring_case(text.substr(0, unit.size()), unit) ||
      dash == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view before = text.substr(unit.size(), dash - unit.size());
  const std::string_view after = text.substr(dash + 1);
  const std::optional<uint64_t> first = parse_integer<uint64_t>(before);
  const std::optional<uint64_t> last = parse_integer<uint64_t>(after);
  if (first && after.empty()) {
    return ByteRange{first};
  }
  if (last && (first ? *first <= *last : before.empty())) {
    return ByteRange{first, *last};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ByteRange> widen_range(http::Headers& request, uint64_t margin) {
  const std::optional<ByteRange> wanted = parse_range("bytes=", request.find("Range").value_or(""));
  request.remove("Range");
  if (wanted) {
    const bool has_end = wanted->last < kMaxOffset - margin;
    const std::string last = has_end ? std::to_string(wanted->last + margin) : "";
    const uint64_t first = std::max(wanted->first.value_or(0), margin) - margin;
    request.add("Range", !wanted->first && has_end ? "bytes=-" + last
                                                   : fmt::format("bytes={}-{}", first, last));
  }
  return wanted;
}

std::optional<Excerpt> narrow_range(http::Response& response,
                                    const std::optional<ByteRange>& wanted) {
  if (response.status != kPartialContent) {
    return std::nullopt;
  }
  const std::string text(response.headers.find("Content-Range").value_or(""));
  const size_t slash = std::min(text.find('/'), text.size());
  const std::optional<ByteRange> given = parse_range("bytes ", text.substr(0, slash));
  if (!wanted || !given || !given->first || given->last > kMaxOffset) {
    fail(ErrorCode::kUnsupported,
         "the server sent a part of its answer that no Range header asked for, so it cannot be "
         "searched for the secret");
  }
  const uint64_t end = given->last + 1;
  const uint64_t first =
      std::max(*given->first, wanted->first.value_or(end - std::min(end, wanted->last)));
  const uint64_t last = wanted->first ? std::min(given->last, wanted->last) : given->last;

  Excerpt excerpt;
  if (first <= last) {
    excerpt = {first - *given->first, last - first + 1};
    response.headers.set("Content-Range",
                         fmt::format("bytes {}-{}{}", first, last, text.substr(slash)));
  } else {
    response.status = kRangeNotSatisfiable;
    response.headers.set("Content-Range", "bytes *" + text.substr(slash));
  }
  response.headers.set("Content-Length", std::to_string(excerpt.size));
  // These are checksums of the wider range.
  response.headers.remove("Content-Digest");
  response.headers.remove("Content-MD5");
  return excerpt;
}

}  // namespace hutch::network
