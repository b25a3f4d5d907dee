#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "bundle/format.h"
#include "hutch/fd.h"
#include "hutch/path.h"

namespace hutch::bundle {

// Safe from many threads.
class Reader {
 public:
  // Returns nothing if the file is not a bundle. Throws kMalformedData if its index is damaged.
  static std::optional<Reader> open(Fd file);

  // The bundle that this program runs from, or null.
  static const Reader* own();

  std::span<const Member> members() const { return index_.members; }

  // Every chunk but the last is one mebibyte. Throws kMalformedData for a damaged member.
  void read(const Member& member, const std::function<void(Bytes)>& consume) const;

 private:
  Reader(Fd file, const Index& index) : file_(std::move(file)), index_(index) {}
  void decompress(const Member& member, const std::function<void(Bytes)>& consume) const;

  Fd file_;
  Index index_;
};

// Whether the path is that of a member, or of a folder of members: see kOwnFile.
bool is_inside(const Path& path);

// What to execute in order to run `program`, which must also be its argv[0].
Path executable_of(const Path& program);

}  // namespace hutch::bundle
