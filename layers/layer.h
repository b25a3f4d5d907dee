#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/bytes.h"

// A layer is an immutable file that gives new contents to some blocks of a memory or a disk:
//
//   the data of each extent that has any, in order | the extents | a footer
//
// The data comes first, so that it is aligned for mmap and a layer can be written to a pipe.

namespace hutch {

inline constexpr uint64_t kBlockSize = 4096;

// A run of blocks that a layer fills with its data, or with zeros.
struct Extent {
  uint64_t first = 0;
  uint64_t count = 0;
  bool zero = false;

  uint64_t end() const { return first + count; }
  static void fields(auto& self, auto& codec) { codec(self.first, self.count, self.zero); }
};

bool is_all_zero(Bytes bytes);

// Reads the index of a layer: sorted extents that do not overlap, and that account for the whole
// file. Throws kMalformedData for any other file.
std::vector<Extent> read_extents(int layer);

// Writes a layer from start to end. Blocks must be added in rising order.
class LayerWriter {
 public:
  using Sink = std::function<void(Bytes)>;

  explicit LayerWriter(Sink sink) : sink_(std::move(sink)) {}

  // `data` is a whole number of blocks.
  void add_data(uint64_t first, Bytes data);
  void add_zeros(uint64_t first, uint64_t count);

  bool empty() const { return extents_.empty(); }
  void finish();

 private:
  void add(const Extent& extent);

  Sink sink_;
  std::vector<Extent> extents_;
};

}  // namespace hutch
