#include "bundle/reader.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/mapping.h"
#include "base/size.h"

namespace hutch::bundle {
namespace {

[[noreturn]] void fail_damaged(std::string_view part) {
  fail(ErrorCode::kMalformedData, "this bundle's {} is damaged; copy the bundle again", part);
}

void read_stored(int file, const Member& member, const std::function<void(Bytes)>& consume) {
  const Mapping buffer = Mapping::anonymous(kMiB);
  for (uint64_t done = 0; done < member.size; done += kMiB) {
    const MutableBytes chunk = buffer.bytes().first(std::min(kMiB, member.size - done));
    read_at(file, member.offset + done, chunk);
    consume(chunk);
  }
}

}  // namespace

std::optional<Reader> Reader::open(Fd file) {
  const uint64_t size = file_size(file.get());
  Index index{};
  if (size >= sizeof index) {
    read_at(file.get(), size - sizeof index, mutable_bytes_of(index));
  }
  if (index.magic != kMagic) {
    return std::nullopt;
  }
  for (const Member& member : index.members) {
    const bool has_texts = std::end(member.name)[-1] == '\0' && std::end(member.hash)[-1] == '\0';
    if (!has_texts || member.offset > size || member.size > size - member.offset) {
      fail_damaged("index");
    }
  }
  return Reader(std::move(file), index);
}

const Reader* Reader::own() {
  // A program may be executable and not readable, but then it is no bundle.
  static const std::optional<Reader> kOwn =
      ::access(kOwnFile, R_OK) == 0 ? open(open_file(kOwnFile, O_RDONLY)) : std::nullopt;
  return kOwn ? &*kOwn : nullptr;
}

void Reader::read(const Member& member, const std::function<void(Bytes)>& consume) const {
  if (member.is_compressed != 0) {
    decompress(member, consume);
  } else {
    read_stored(file_.get(), member, consume);
  }
}

void Reader::decompress(const Member& member, const std::function<void(Bytes)>& consume) const {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  const Mapping buffer = Mapping::anonymous(kMiB);
  ZSTD_outBuffer output{buffer.bytes().data(), kMiB, 0};
  // zstd leaves a frame's last byte unread until it has given all the output and checked its hash.
  size_t bytes_wanted = 1;
  read_stored(file_.get(), member, [&](Bytes stored) {
    for (ZSTD_inBuffer input{stored.data(), stored.size(), 0}; input.pos < input.size;) {
      bytes_wanted = ZSTD_decompressStream(context.get(), &output, &input);
      if (ZSTD_isError(bytes_wanted) != 0) {
        fail_damaged(member.name);
      }
      if (output.pos == kMiB) {
        consume(buffer.bytes());
        output.pos = 0;
      }
    }
  });
  if (bytes_wanted != 0) {
    fail_damaged(member.name);
  }
  consume(buffer.bytes().first(output.pos));
}

bool is_inside(const Path& path) {
  return path.native().starts_with(std::string(kOwnFile) + '/');
}

Path executable_of(const Path& program) {
  return is_inside(program) ? kOwnFile : program;
}

}  // namespace hutch::bundle
