#include "api/e2b/envelopes.h"

#include <endian.h>

#include <cstring>

#include "base/bytes.h"
#include "base/fail.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kEnvelopeHeadSize = 5;
constexpr char kEndOfStream = 2;

std::string with_head(char flags, std::string_view message) {
  const uint32_t size = htobe32(message.size());
  return fmt::format("{}{}{}", flags, to_string_view(bytes_of(size)), message);
}

}  // namespace

std::string envelope(std::string_view message) {
  return with_head(0, message);
}

std::string last_envelope(const Json& error) {
  return with_head(kEndOfStream,
                   error.is_null() ? "{}" : Json(Json::Object{{"error", error}}).dump());
}

// That of the head, until the head is whole.
size_t EnvelopeReader::wanted_size() const {
  if (pending_.size() < kEnvelopeHeadSize) {
    return kEnvelopeHeadSize;
  }
  if (pending_[0] != 0) {
    fail(ErrorCode::kUnsupported, "a message of the stream is compressed, or is not framed");
  }
  uint32_t size = 0;
  std::memcpy(&size, &pending_[1], sizeof size);
  if (be32toh(size) > kMaxEnvelopeSize) {
    fail(ErrorCode::kLimitExceeded, "a message of a stream can have at most {}",
         format_size(kMaxEnvelopeSize));
  }
  return kEnvelopeHeadSize + be32toh(size);
}

void EnvelopeReader::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, wanted_size() - pending_.size());
    pending_ += part;
    bytes.remove_prefix(part.size());
    if (pending_.size() == wanted_size()) {
      const std::string text = std::exchange(pending_, {}).substr(kEnvelopeHeadSize);
      on_message_({Json::parse(text, kJsonLimits), any_fields()});
    }
  }
}

void EnvelopeReader::finish() const {
  if (!pending_.empty()) {
    fail(ErrorCode::kInvalidArgument, "the stream ends inside a message");
  }
}

}  // namespace hutch::api::e2b
