#include "client/event_stream.h"

#include <array>

#include "base/fail.h"
#include "base/size.h"

namespace hutch::client {
namespace {

constexpr size_t kMaxEventSize = 16 * kMiB;

}  // namespace

Json EventStream::next() {
  size_t end = received_.find('\n');
  std::array<char, http::Stream::kBufferSize> piece;  // NOLINT(*-member-init): filled by read()
  while (end == std::string::npos) {
    const size_t known = received_.size();
    const size_t count = call_->response().body.read(piece);
    if (count == 0 || known > kMaxEventSize) {
      fail(ErrorCode::kDisconnected, "the service's answer broke off before {} ended", subject_);
    }
    received_.append(piece.data(), count);
    end = received_.find('\n', known);
  }
  Json event = Json::parse(std::string_view(received_).substr(0, end));
  received_.erase(0, end + 1);
  if (event["type"].text() == "error") {
    throw problem_error(event["error"]);
  }
  return event;
}

void EventStream::finish() {
  call_->response().body.read_all(kMaxEventSize);
  call_.reset();
}

}  // namespace hutch::client
