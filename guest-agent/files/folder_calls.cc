#include "guest-agent/files/folder_calls.h"

#include "base/cancel.h"
#include "folders/packer.h"
#include "folders/unpacker.h"
#include "guest-agent/files/durability.h"
#include "guest-agent/files/watch.h"
#include "guest-agent/protocol/folder_messages.h"

namespace hutch::agent {
namespace {

class FolderRead {
 public:
  Workers::Reply step(const Path& path, const Frame& request, const std::stop_token& /*given_up*/) {
    if (!packer_) {
      packer_.emplace(path, request.as<ReadFolder>().selection);
    }
    const auto batch = FolderBatch::take_from(std::bind_front(&folders::Packer::next, &*packer_));
    return {batch, batch.last};
  }

 private:
  std::optional<folders::Packer> packer_;
};

class FolderWrite {
 public:
  Workers::Reply step(const Path& path, const Frame& request, const std::stop_token& given_up) {
    FolderBatch batch;
    if (unpacker_) {
      batch = request.as<FolderBatch>();
    } else {
      auto first = request.as<WriteFolder>();
      std::error_code unreadable;
      const Path real = std::filesystem::weakly_canonical(path, unreadable);
      root_ = unreadable ? path : real;
      unpacker_.emplace(root_.parent_path(), root_.filename(),
                        folders::Unpacker::Options{first.updates, /*trusts_source=*/true});
      batch = std::move(first.batch);
    }
    for (const folders::Piece& piece : batch.pieces) {
      throw_if_cancelled(given_up);
      unpacker_->add(piece);
    }
    if (!batch.last) {
      return {Done{}, false};
    }
    const folders::Report report = unpacker_->finish();
    sync_file_system(root_);
    return {FolderWritten{report}};
  }

 private:
  Path root_;
  std::optional<folders::Unpacker> unpacker_;
};

class FolderWatch {
 public:
  Workers::Reply step(const Path& path, const Frame& request, const std::stop_token& given_up) {
    if (watch_) {
      return {Changes{watch_->next(waits_ ? kNoDeadline : Clock::now(), given_up)}, false};
    }
    const auto first = request.as<WatchFolder>();
    watch_.emplace(path, first.exclude, first.is_recursive);
    waits_ = first.waits;
    return {Changes{}, false};
  }

 private:
  std::optional<Watch> watch_;
  bool waits_ = true;
};

template <typename Steps>
Workers::Step steps_of(const Path& path) {
  return std::bind_front(&Steps::step, std::make_shared<Steps>(), path);
}

}  // namespace

Workers::Step folder_steps(const Frame& request, const Path& path) {
  switch (request.header.type) {
    case ReadFolder::kType:
      return steps_of<FolderRead>(path);
    case WriteFolder::kType:
      return steps_of<FolderWrite>(path);
    case WatchFolder::kType:
      return steps_of<FolderWatch>(path);
    default:
      return nullptr;
  }
}

}  // namespace hutch::agent
