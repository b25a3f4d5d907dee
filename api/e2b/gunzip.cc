#include "api/e2b/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/fail.h"
#include "base/size.h"

namespace hutch::api::e2b {

Gunzip::Gunzip(std::function<void(std::string_view)> consume)
    : consume_(std::move(consume)), stream_(new z_stream{}, [](z_stream* stream) {
        ::inflateEnd(stream);
        delete stream;
      }) {
  constexpr int kGzipOnly = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipOnly) != Z_OK) {
    fail(ErrorCode::kOutOfMemory, "zlib cannot start");
  }
}

void Gunzip::add(std::string_view packed) {
  stream_->next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream_->avail_in = packed.size();
  std::array<char, 32 * kKiB> buffer{};
  while (stream_->avail_in > 0 || (stream_->avail_out == 0 && !has_ended_)) {
    // A file may have several members: see RFC 1952, section 2.2.
    if (has_ended_) {
      ::inflateReset(stream_.get());
    }
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    const int result = ::inflate(stream_.get(), Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      fail(ErrorCode::kInvalidArgument, "the body is not valid gzip");
    }
    has_ended_ = result == Z_STREAM_END;
    consume_({buffer.data(), buffer.size() - stream_->avail_out});
  }
}

void Gunzip::finish() const {
  if (!has_ended_) {
    fail(ErrorCode::kInvalidArgument, "the body's gzip is cut short");
  }
}

}  // namespace hutch::api::e2b
