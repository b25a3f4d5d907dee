#include "client/upload_body.h"

#include "base/size.h"
#include "hutch/error.h"

namespace hutch::client {

namespace {

constexpr size_t kUploadPieceSize = 256 * kKiB;
constexpr size_t kMaxKeptSize = kMiB;

// An empty piece ends the body. Returns whether there is more to send.
bool send_piece(http::BodyWriter& request, std::string_view piece) {
  try {
    if (piece.empty()) {
      request.finish();
    } else {
      request.write(piece);
    }
    return !piece.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

UploadBody::UploadBody(const ByteSource& source)
    : source_(source), buffer_(std::make_unique_for_overwrite<char[]>(kUploadPieceSize)) {
  read();
}

std::string_view UploadBody::read() {
  const std::string_view piece(buffer_.get(),
                               has_ended_ ? 0 : source_({buffer_.get(), kUploadPieceSize}));
  has_ended_ = piece.empty();
  is_all_kept_ = is_all_kept_ && kept_.size() + piece.size() <= kMaxKeptSize;
  if (is_all_kept_) {
    kept_ += piece;
  }
  return piece;
}

void UploadBody::send(http::BodyWriter& request) {
  if (!is_all_kept_) {
    source_.rewind();
    has_ended_ = false;
  }
  std::string_view piece = is_all_kept_ ? kept_ : read();
  while (send_piece(request, piece)) {
    piece = read();
  }
}

}  // namespace hutch::client
