#pragma once

#include <unistd.h>

#include <numeric>
#include <string>

#include "base/file.h"
#include "base/format.h"
#include "base/temporary_folder.h"
#include "service/oci/convert.h"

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

// A ustar entry that belongs to this process's user. `type` is one of <tar.h>'s, such as SYMTYPE.
inline std::string tar_entry(std::string_view name, std::string_view contents = "", char type = '0',
                             std::string_view target = "") {
  std::string entry(kTarBlock, '\0');
  const auto put = [&](size_t offset, std::string_view text) {
    entry.replace(offset, text.size(), text);
  };
  put(0, name);
  put(100, "0000755");
  put(108, fmt::format("{:07o}", ::geteuid()));
  put(116, fmt::format("{:07o}", ::getegid()));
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

// A folder to unpack in. It gives the process its working folder back at the end.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::current_path(started_in_); }

  const Path& path() const { return folder_.path(); }

  Path unpack(const std::string& entries, const Warn& warn = [](const std::string&) {}) const {
    replace_file(path() / "input.tar", tar_file(entries), Durability::kCached);
    return unpack_root(path() / "input.tar", path(), warn);
  }

 private:
  const Path started_in_ = std::filesystem::current_path();
  const TemporaryFolder folder_;
};

}  // namespace hutch::oci
