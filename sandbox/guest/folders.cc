#include "sandbox/guest/folders.h"

#include "folders/unpacker.h"
#include "guest-agent/protocol/folder_messages.h"
#include "sandbox/guest/call.h"

namespace hutch {
namespace {

constexpr uint32_t kFoldersVersion = 5;

void require_sound(const folders::Piece& piece) try {
  folders::check_piece(piece);
} catch (const Error& error) {
  fail_garbage(error.what());
}

class BatchReader {
 public:
  BatchReader(std::shared_ptr<AgentConnections> connections, const agent::ReadFolder& request,
              std::stop_token stop)
      : call_(std::move(connections), std::move(stop)) {
    call_.send(request);
    receive();
  }

  std::optional<folders::Piece> next() {
    if (position_ == pieces_.size() && !call_.is_finished()) {
      receive();
    }
    if (position_ == pieces_.size()) {
      return std::nullopt;
    }
    folders::Piece& piece = pieces_[position_++];
    require_sound(piece);
    piece.mode &= ACCESSPERMS;
    return std::move(piece);
  }

 private:
  void receive() {
    auto batch = reply_as<agent::FolderBatch>(call_.receive());
    if (batch.pieces.empty() && !batch.last) {
      fail_garbage("a part of a folder is empty");
    }
    pieces_ = std::move(batch.pieces);
    position_ = 0;
    if (batch.last) {
      call_.finish();
    } else {
      call_.send(agent::Next{});
    }
  }

  AgentCall call_;
  std::vector<folders::Piece> pieces_;
  size_t position_ = 0;
};

}  // namespace

folders::Source GuestFolders::read(const std::string& path,
                                   const folders::Selection& selection) const {
  if (selection.gitignore) {
    require_agent(kFoldersVersion, files_.connections_, "gitignore for copies", stop_);
  } else if (agent_version(files_.connections_, stop_) < kFoldersVersion) {
    return read_by_file(path, selection);
  }
  const agent::ReadFolder request{{files_.user_, path}, selection};
  return std::bind_front(&BatchReader::next,
                         std::make_shared<BatchReader>(files_.connections_, request, stop_));
}

// Each batch is filled while the guest writes the one before.
folders::Report GuestFolders::write(const std::string& path, bool updates,
                                    const folders::Source& source) const {
  if (updates) {
    require_agent(kFoldersVersion, files_.connections_, "update for copies", stop_);
  } else if (agent_version(files_.connections_, stop_) < kFoldersVersion) {
    return write_by_file(path, source);
  }
  AgentCall call(files_.connections_, stop_);
  agent::WriteFolder first{{files_.user_, path}, updates};
  first.batch = agent::FolderBatch::take_from(source);
  call.send(first);
  // A copy that breaks off has changed files too.
  files_.connections_->note_file_change("copy", path);
  for (bool is_last = first.batch.last; !is_last;) {
    const agent::FolderBatch batch = agent::FolderBatch::take_from(source);
    reply_as<agent::Done>(call.receive());
    call.send(batch);
    is_last = batch.last;
  }
  const folders::Report report = reply_as<agent::FolderWritten>(call.receive()).report;
  call.finish();
  return report;
}

std::function<std::vector<folders::Change>()> GuestFolders::watch(
    const std::string& path, const std::vector<std::string>& exclude, bool is_recursive,
    Waits waits) const {
  require_agent(kFoldersVersion, files_.connections_, "watches", stop_);
  const auto call = std::make_shared<AgentCall>(files_.connections_, stop_);
  call->send(agent::WatchFolder{{files_.user_, path}, exclude, is_recursive, waits == Waits::kYes});
  reply_as<agent::Changes>(call->receive());
  if (waits == Waits::kYes) {
    call->set_limit(AgentCall::kNoLimit);
    call->set_if_paused(GuestLink::IfPaused::kWait);
  }
  return [call, waits] {
    call->send(agent::Next{});
    auto changes = reply_as<agent::Changes>(call->receive()).changes;
    for (const folders::Change& change : changes) {
      require_sound({.path = change.path});
      if (change.type > folders::ChangeType::kOverflow) {
        fail_garbage("a change of a folder is not valid");
      }
    }
    if (changes.empty() && waits == Waits::kYes) {
      fail_garbage("a watch ended with no change");
    }
    return changes;
  };
}

}  // namespace hutch
