#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "folders/piece.h"
#include "hutch/fd.h"

namespace hutch::folders {

// Throws kInvalidArgument for a piece that no Packer would give, such as one outside its folder.
void check_piece(const Piece& piece);

// Writes pieces as files, with their modes and times. A file that is replaced stays whole until the
// new one is.
class Unpacker {
 public:
  struct Options {
    // Keep each file that is no older than its copy.
    bool updates = false;
    // If not, no link below the parent is followed, so that nothing outside it is written. The
    // umask then applies too.
    bool trusts_source = false;
  };

  // The folder or file gets this name in `parent`, which is made if need be. With no name, `parent`
  // gets the folder's contents.
  Unpacker(Path parent, std::string name, Options options);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  // Removes a file that is not complete.
  ~Unpacker();

  void add(const Piece& piece);
  Report finish();

 private:
  // An open folder. It gets its mode and time when it is left, since writing in it needs the one
  // and changes the other.
  struct Level {
    std::string name;
    Fd folder;
    std::optional<mode_t> mode;
    std::optional<int64_t> modified_ns;
  };

  void go_to(std::span<const std::string> names);
  void enter(const std::string& name, const Piece* piece);
  void leave();
  void begin(const std::string& name, const Piece& piece);
  void write(const Piece& piece);
  void publish();
  int here() const { return levels_.back().folder.get(); }
  int check_write(long result) const;

  Path parent_;
  std::string name_;
  Options options_;
  std::vector<Level> levels_;
  Report report_;

  // The entry under way. `file_` is closed if it is being skipped.
  std::string path_;
  bool is_mid_file_ = false;
  Fd file_;
  // In here(). They are the same for a small file that is new.
  std::string draft_name_;
  std::string final_name_;
};

}  // namespace hutch::folders
