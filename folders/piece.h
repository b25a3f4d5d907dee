#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/size.h"
#include "hutch/file_types.h"

// A folder travels as a run of pieces: the folder itself, and then each entry before what it holds.
// A single file travels in the same way. The agent's protocol carries these types.

namespace hutch::folders {

inline constexpr size_t kMaxPieceSize = 256 * kKiB;
inline constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

struct Piece {
  // Relative to the folder, and empty for the folder itself.
  std::string path;
  // kOther stands for a socket, pipe or device, which is left out.
  FileType type = FileType::kFile;
  uint32_t mode = 0;
  int64_t modified_ns = 0;
  // A file's contents, or a link's target.
  std::string bytes;
  // Whether the next piece has more of this file.
  bool has_more = false;

  static void fields(auto& self, auto& codec) {
    codec(self.path, self.type, self.mode, self.modified_ns, self.bytes, self.has_more);
  }
};

// Gives nothing at the end.
using Source = std::function<std::optional<Piece>()>;

struct Selection {
  // Patterns as in a .gitignore at the top of the folder.
  std::vector<std::string> exclude;
  // Also leave out what the .gitignore files name.
  bool gitignore = false;
  // Without contents, the pieces are a listing.
  bool has_contents = true;

  static void fields(auto& self, auto& codec) {
    codec(self.exclude, self.gitignore, self.has_contents);
  }
};

// What has been written. Links count as files.
struct Report {
  uint64_t files = 0;
  uint64_t bytes = 0;
  // How many files were replaced by older ones.
  uint64_t replaced_newer = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.files, self.bytes, self.replaced_newer);
  }
};

// Until it is complete, what replaces a file has a name that begins with this.
inline constexpr std::string_view kDraftPrefix = ".hutch-";

enum class ChangeType : uint8_t {
  kCreated,
  kModified,
  kAttributesChanged,
  kRemoved,
  kMovedAway,
  kOverflow,
};

struct Change {
  ChangeType type = ChangeType::kCreated;
  // Relative to the watched folder.
  std::string path;
  bool is_directory = false;

  static void fields(auto& self, auto& codec) { codec(self.type, self.path, self.is_directory); }
};

inline int64_t modified_ns(const struct stat& status) {
  constexpr int64_t kLatest = INT64_MAX / kNanosecondsPerSecond - 1;
  return std::clamp<int64_t>(status.st_mtim.tv_sec, 0, kLatest) * kNanosecondsPerSecond +
         status.st_mtim.tv_nsec;
}

// By whole milliseconds, since not every client and file system keeps more.
inline bool is_newer(int64_t one_ns, int64_t other_ns) {
  return one_ns / 1'000'000 > other_ns / 1'000'000;
}

}  // namespace hutch::folders
