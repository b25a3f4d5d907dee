#include "api/e2b/multipart.h"

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::api::e2b {
namespace {

// RFC 2046, section 5.1.1.
constexpr size_t kMaxBoundarySize = 70;
constexpr size_t kMaxPartHeadSize = 16 * kKiB;

// Takes a token or a quoted string from the start of `text`. Browsers do not escape a backslash, so
// one counts as an escape only before a quote or another backslash.
std::string take_parameter_value(std::string_view& text) {
  if (!text.starts_with('"')) {
    return std::string(trim(text.substr(0, text.find(';'))));
  }
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text.starts_with(R"(\")") || text.starts_with(R"(\\)")) {
      text.remove_prefix(1);
    }
    value += text[0];
  }
  return value;
}

// Of a header's value such as `form-data; name="file"`. Empty if it has none of that name.
std::string parameter_of(std::string_view text, std::string_view wanted) {
  for (size_t next = text.find(';'); next != text.npos; next = text.find(';')) {
    text.remove_prefix(next + 1);
    const size_t equals = text.find('=');
    if (equals == text.npos) {
      break;
    }
    const std::string name = to_lower(trim(text.substr(0, equals)));
    text = trim(text.substr(equals + 1));
    if (std::string value = take_parameter_value(text); name == wanted) {
      return value;
    }
  }
  return "";
}

}  // namespace

MultipartReader::MultipartReader(std::string_view content_type, Handlers handlers)
    : handlers_(std::move(handlers)) {
  const std::string boundary = parameter_of(content_type, "boundary");
  if (boundary.empty() || boundary.size() > kMaxBoundarySize) {
    fail(ErrorCode::kInvalidArgument, "a multipart body needs a boundary of 1 to {} characters",
         kMaxBoundarySize);
  }
  delimiter_ = "\r\n--" + boundary;
}

void MultipartReader::add(std::string_view bytes) {
  pending_ += bytes;
  std::string_view rest = pending_;
  while (state_ != State::kEnded &&
         (state_ == State::kHead ? read_head(rest) : read_to_delimiter(rest))) {
  }
  pending_ = state_ == State::kEnded ? "" : std::string(rest);
}

bool MultipartReader::read_to_delimiter(std::string_view& rest) {
  const size_t found = rest.find(delimiter_);
  const size_t size =
      found != rest.npos ? found : rest.size() - std::min(rest.size(), delimiter_.size() - 1);
  if (state_ == State::kBody) {
    handlers_.add(rest.substr(0, size));
  }
  rest.remove_prefix(size);
  if (found == std::string_view::npos) {
    return false;
  }
  rest.remove_prefix(delimiter_.size());
  if (std::exchange(state_, State::kHead) == State::kBody) {
    handlers_.end();
  }
  return true;
}

bool MultipartReader::read_head(std::string_view& rest) {
  if (rest.starts_with("--")) {
    state_ = State::kEnded;
    return true;
  }
  constexpr std::string_view kEnd = "\r\n\r\n";
  const size_t end = rest.substr(0, kMaxPartHeadSize).find(kEnd);
  if (end == rest.npos) {
    if (rest.size() >= kMaxPartHeadSize) {
      fail(ErrorCode::kLimitExceeded, "the headers of a part can have at most {}",
           format_size(kMaxPartHeadSize));
    }
    return false;
  }
  Part part;
  for (const std::string_view line : split(rest.substr(0, end), '\n')) {
    if (to_lower(line).starts_with("content-disposition:")) {
      part = {.field = parameter_of(line, "name"), .file_name = parameter_of(line, "filename")};
    }
  }
  rest.remove_prefix(end + kEnd.size());
  state_ = State::kBody;
  handlers_.begin(part);
  return true;
}

void MultipartReader::finish() const {
  if (state_ != State::kEnded) {
    fail(ErrorCode::kInvalidArgument, "the multipart body ends before its last boundary");
  }
}

}  // namespace hutch::api::e2b
