#pragma once

#include <functional>
#include <string_view>

#include "base/bytes.h"
#include "bundle/format.h"

namespace hutch::bundle {

// Writes a bundle to an empty file, whose members are added in the order of Index::members.
class Writer {
 public:
  enum class Storage : uint8_t { kPlain, kCompressed };
  // Passes a member's contents to `write`, and returns their hash.
  using Source = std::function<std::string(const std::function<void(Bytes)>& write)>;

  explicit Writer(int file) : file_(file) {}

  void add(std::string_view name, Storage storage, const Source& source);
  void finish();

 private:
  void append(Bytes bytes);
  std::string append_compressed(const Source& source);

  int file_;
  uint64_t size_ = 0;
  Index index_{.magic = kMagic};
  size_t count_ = 0;
};

}  // namespace hutch::bundle
