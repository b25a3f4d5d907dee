#pragma once

#include "folders/piece.h"
#include "guest-agent/protocol/messages.h"

// The messages about whole folders, which are new in version 5.

namespace hutch::agent {

struct FolderBatch {
  static constexpr auto kType = MessageType::kFolderBatch;
  std::vector<folders::Piece> pieces;
  bool last = false;
  static void fields(auto& self, auto& codec) { codec(self.pieces, self.last); }

  static FolderBatch take_from(const folders::Source& source) {
    FolderBatch batch;
    for (size_t size = 0; size < kPieceSize && !batch.last;) {
      std::optional<folders::Piece> piece = source();
      batch.last = !piece;
      if (piece) {
        size += sizeof *piece + piece->path.size() + piece->bytes.size();
        batch.pieces.push_back(std::move(*piece));
      }
    }
    return batch;
  }
};

// This and each Next are answered by a FolderBatch.
struct ReadFolder {
  static constexpr auto kType = MessageType::kReadFolder;
  FileTarget target;
  folders::Selection selection;
  static void fields(auto& self, auto& codec) { codec(self.target, self.selection); }
};

// Further batches follow as FolderBatch. The last is answered by FolderWritten.
struct WriteFolder {
  static constexpr auto kType = MessageType::kWriteFolder;
  FileTarget target;
  bool updates = false;
  FolderBatch batch;
  static void fields(auto& self, auto& codec) { codec(self.target, self.updates, self.batch); }
};

struct FolderWritten {
  static constexpr auto kType = MessageType::kFolderWritten;
  folders::Report report;
  static void fields(auto& self, auto& codec) { codec(self.report); }
};

// Answered by an empty Changes once the watch is in place, and each Next by the next that there
// are.
struct WatchFolder {
  static constexpr auto kType = MessageType::kWatchFolder;
  FileTarget target;
  std::vector<std::string> exclude;
  bool is_recursive = true;
  // Otherwise a Next is answered at once, if need be with no changes.
  bool waits = true;
  static void fields(auto& self, auto& codec) {
    codec(self.target, self.exclude, self.is_recursive, self.waits);
  }
};

struct Changes {
  static constexpr auto kType = MessageType::kChanges;
  std::vector<folders::Change> changes;
  static void fields(auto& self, auto& codec) { codec(self.changes); }
};

}  // namespace hutch::agent
