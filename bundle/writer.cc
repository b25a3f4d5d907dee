#include "bundle/writer.h"

#include <zstd.h>

#include <memory>
#include <span>
#include <vector>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch::bundle {

void Writer::add(std::string_view name, Storage storage, const Source& source) {
  Member& member = std::span(index_.members)[count_++];
  if (name.size() >= sizeof member.name) {
    fail(ErrorCode::kLimitExceeded, "the name {} is too long for a bundle", name);
  }
  size_ = round_up(size_, kAlignment);
  member.offset = size_;
  member.is_compressed = storage == Storage::kCompressed ? 1 : 0;
  const std::string hash = storage == Storage::kCompressed
                               ? append_compressed(source)
                               : source([this](Bytes bytes) { append(bytes); });
  member.size = size_ - member.offset;
  name.copy(member.name, sizeof member.name - 1);
  hash.copy(member.hash, sizeof member.hash - 1);
}

void Writer::finish() {
  append(bytes_of(index_));
}

void Writer::append(Bytes bytes) {
  write_at(file_, size_, bytes);
  size_ += bytes.size();
}

std::string Writer::append_compressed(const Source& source) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::vector<std::byte> buffer(ZSTD_CStreamOutSize());
  const auto compress = [&](Bytes bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool is_done = false; !is_done;) {
      ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
      const size_t left = ZSTD_compressStream2(context.get(), &output, &input, directive);
      if (ZSTD_isError(left) != 0) {
        fail(ErrorCode::kInternal, "cannot compress: {}", ZSTD_getErrorName(left));
      }
      append(Bytes(buffer).first(output.pos));
      is_done = directive == ZSTD_e_end ? left == 0 : input.pos == input.size;
    }
  };
  std::string hash = source([&](Bytes bytes) { compress(bytes, ZSTD_e_continue); });
  compress({}, ZSTD_e_end);
  return hash;
}

}  // namespace hutch::bundle
