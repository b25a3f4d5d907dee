#pragma once

#include <unistd.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/format.h"
#include "service/oci/helper/tar.h"
#include "service/oci/helper/tree.h"

// Archives for the unit tests and the fuzzer, written byte by byte so that they can be wrong.
namespace hutch::oci {

inline constexpr size_t kTarBlock = 512;

// Fills in the checksum of the header that `entry` starts with.
inline std::string with_checksum(std::string entry) {
  entry.replace(148, 8, 8, ' ');
  const unsigned sum = std::accumulate(entry.begin(), entry.begin() + kTarBlock, 0U,
                                       [](unsigned sum, unsigned char byte) { return sum + byte; });
  return entry.replace(148, 7, fmt::format("{:06o}", sum) + '\0');
}

// A ustar entry. `type` is one of <tar.h>'s, such as SYMTYPE.
inline std::string tar_entry(std::string_view name, std::string_view contents = "", char type = '0',
                             std::string_view target = "") {
  std::string entry(kTarBlock, '\0');
  const auto put = [&](size_t offset, std::string_view text) {
    entry.replace(offset, text.size(), text);
  };
  put(0, name);
  put(100, "0000755");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", contents.size()));
  put(136, "00000000000");
  entry[156] = type;
  put(157, target);
  put(257, "ustar");
  put(263, "00");
  return with_checksum(entry).append(contents).append(-contents.size() % kTarBlock, '\0');
}

inline std::string tar_file(const std::string& entries) {
  return entries + std::string(2 * kTarBlock, '\0');
}

// The layer file of a tar, made in this process.
inline Fd layer_of(const std::string& tar, uint64_t allowance = UINT64_MAX) {
  const Fd input = make_memory_file(tar);
  ::lseek(input.get(), 0, SEEK_SET);
  std::string bytes;
  Output output([&](Bytes more) { bytes += to_string_view(more); });
  tar_to_layer(input.get(), allowance, output);
  output.flush();
  return make_memory_file(bytes);
}

// The same of each layer's entries, applied in turn.
inline Tree tree_of(const std::vector<std::string>& layers) {
  Tree tree;
  for (size_t index = 0; index < layers.size(); ++index) {
    tree.apply(read_index(layer_of(tar_file(layers[index])).get()), index);
  }
  return tree;
}

}  // namespace hutch::oci
