#include "hutch/files.h"

#include <algorithm>
#include <climits>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/guest/call.h"

namespace hutch {
namespace {

bool is_path(std::string_view text) {
  // A path from the agent can exceed PATH_MAX, since the agent puts /workspace before a relative
  // path.
  return text.size() < size_t{2} * PATH_MAX && text.find('\0') == std::string_view::npos;
}

FileInfo checked(FileInfo info) {
  if (!is_path(info.path) || !is_path(info.link_target) || info.type > FileType::kOther ||
      info.mode > 07777 || info.size > INT64_MAX) {
    fail_garbage("a file's description is not valid");
  }
  return info;
}

bool stays_below(std::string_view path) {
  const std::string parts = fmt::format("/{}/", path);
  return parts.find("//") == std::string::npos && parts.find("/./") == std::string::npos &&
         parts.find("/../") == std::string::npos;
}

using Connections = std::shared_ptr<AgentConnections>;

// An agent of version 1 does not sync a change to the files, and can only sync everything.
void sync_unless(bool is_synced, const Connections& connections, std::stop_token stop) {
  if (!is_synced) {
    AgentCall(connections, std::move(stop)).ask<agent::Done>(agent::Sync{});
  }
}

void change(const Connections& connections, std::string_view action, const std::string& path,
            const agent::Message& request, std::stop_token stop) {
  const auto reply = AgentCall(connections, stop).ask<agent::FilesChanged>(request);
  connections->note_file_change(action, path);
  sync_unless(reply.is_synced, connections, std::move(stop));
}

void require_attributes(const std::shared_ptr<AgentConnections>& connections,
                        const std::stop_token& stop) {
  require_agent(5, connections, "attributes for files", stop);
}

}  // namespace

FileReader::FileReader(std::unique_ptr<AgentCall> call, uint64_t length)
    : call_(std::move(call)), length_left_(length) {
  first_piece_ = receive_piece();
}

FileReader::FileReader(FileReader&&) noexcept = default;
FileReader& FileReader::operator=(FileReader&&) noexcept = default;
FileReader::~FileReader() = default;

std::string FileReader::receive_piece() {
  auto piece = reply_as<agent::FilePiece>(call_->receive());
  if (piece.bytes.size() > length_left_ || (piece.bytes.empty() && !piece.last)) {
    fail_garbage("a piece of a file has the wrong size");
  }
  if (info_.path.empty()) {
    info_ = checked(piece.info.value_or(FileInfo{}));
  }
  length_left_ -= piece.bytes.size();
  if (piece.last) {
    call_->finish();
  } else {
    // Ask for the next piece now, so that the guest reads it while the caller handles this one.
    call_->send(agent::Next{});
  }
  return std::move(piece.bytes);
}

std::optional<std::string> FileReader::next() {
  std::string piece = std::exchange(first_piece_, {});
  if (piece.empty() && !call_->is_finished()) {
    piece = receive_piece();
  }
  return piece.empty() ? std::nullopt : std::optional(std::move(piece));
}

struct FileWriter::State {
  State(Connections to_agent, std::stop_token token)
      : connections(std::move(to_agent)), stop(std::move(token)), call(connections, stop) {}

  // Waits for the reply to a piece only before sending the next piece, so that the caller fills the
  // next while the guest writes this one.
  void send_piece(bool last) {
    request.piece.last = last;
    if (std::exchange(has_begun, true)) {
      reply_as<agent::Done>(call.receive());
      call.send(request.piece);
    } else {
      call.send(request);
    }
    request.piece.bytes.clear();
  }

  Connections connections;
  std::stop_token stop;
  AgentCall call;
  agent::WriteFile request;
  bool has_begun = false;
};

FileWriter::FileWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
FileWriter::FileWriter(FileWriter&&) noexcept = default;
FileWriter& FileWriter::operator=(FileWriter&&) noexcept = default;
FileWriter::~FileWriter() = default;

void FileWriter::set_attribute(FileAttribute attribute) {
  if (state_->has_begun) {
    fail(ErrorCode::kConflict, "a file's attributes are set before it is written");
  }
  require_attributes(state_->connections, state_->stop);
  state_->request.attributes.push_back(std::move(attribute));
}

void FileWriter::write(std::string_view bytes) {
  std::string& piece = state_->request.piece.bytes;
  while (!bytes.empty()) {
    if (piece.size() == agent::kPieceSize) {
      state_->send_piece(false);
    }
    const std::string_view part = bytes.substr(0, agent::kPieceSize - piece.size());
    piece += part;
    bytes.remove_prefix(part.size());
  }
}

FileInfo FileWriter::commit() {
  state_->send_piece(true);
  auto status = reply_as<agent::FileStatus>(state_->call.receive());
  state_->call.finish();
  state_->connections->note_file_change("write", state_->request.target.path);
  sync_unless(status.is_synced, state_->connections, state_->stop);
  return checked(std::move(status.info));
}

FileListing::FileListing(std::unique_ptr<AgentCall> call) : call_(std::move(call)) {
  receive_batch();
}

FileListing::FileListing(FileListing&&) noexcept = default;
FileListing& FileListing::operator=(FileListing&&) noexcept = default;
FileListing::~FileListing() = default;

void FileListing::receive_batch() {
  auto batch = reply_as<agent::FileBatch>(call_->receive());
  if (batch.files.empty() && !batch.last) {
    fail_garbage("a part of a listing is empty");
  }
  batch_ = std::move(batch.files);
  position_ = 0;
  if (batch.last) {
    call_->finish();
  } else {
    call_->send(agent::Next{});
  }
}

std::optional<FileInfo> FileListing::next() {
  if (position_ == batch_.size() && !call_->is_finished()) {
    receive_batch();
  }
  if (position_ == batch_.size()) {
    return std::nullopt;
  }
  FileInfo info = checked(std::move(batch_[position_++]));
  if (!stays_below(info.path)) {
    fail_garbage("a listed path leaves its folder");
  }
  return info;
}

GuestFiles::GuestFiles(std::shared_ptr<AgentConnections> connections)
    : connections_(std::move(connections)) {}

GuestFiles GuestFiles::as_user(std::string user) const {
  GuestFiles files = *this;
  files.user_ = std::move(user);
  return files;
}

GuestFiles GuestFiles::with_attributes() const {
  GuestFiles files = *this;
  files.with_attributes_ = true;
  return files;
}

FileReader GuestFiles::open(const std::string& path, FileRange range, std::stop_token stop) const {
  auto call = std::make_unique<AgentCall>(connections_, std::move(stop));
  call->send(agent::ReadFile{{user_, path}, range.offset, range.length});
  return {std::move(call), range.length};
}

std::string GuestFiles::read(const std::string& path, uint64_t max_size,
                             std::stop_token stop) const {
  FileReader reader = open(path, {}, std::move(stop));
  std::string contents;
  while (const std::optional<std::string> piece = reader.next()) {
    if (std::max(contents.size() + piece->size(), reader.info().size) > max_size) {
      fail(ErrorCode::kLimitExceeded, "{} has more than {}; read it in ranges or as a stream",
           quote(path), format_size(max_size));
    }
    contents += *piece;
  }
  return contents;
}

FileWriter GuestFiles::create(const std::string& path, std::optional<uint32_t> mode,
                              std::stop_token stop) const {
  auto state = std::make_unique<FileWriter::State>(connections_, std::move(stop));
  state->request = {.target = {user_, path}, .mode = mode};
  return FileWriter(std::move(state));
}

FileInfo GuestFiles::write(const std::string& path, std::string_view bytes,
                           std::optional<uint32_t> mode, std::stop_token stop) const {
  FileWriter writer = create(path, mode, std::move(stop));
  writer.write(bytes);
  return writer.commit();
}

FileListing GuestFiles::list(const std::string& path, uint32_t depth, std::stop_token stop) const {
  if (with_attributes_) {
    require_attributes(connections_, stop);
  }
  auto call = std::make_unique<AgentCall>(connections_, std::move(stop));
  call->send(agent::ListFiles{{user_, path}, depth, with_attributes_});
  return FileListing(std::move(call));
}

FileInfo GuestFiles::stat(const std::string& path, Links links, std::stop_token stop) const {
  if (with_attributes_) {
    require_attributes(connections_, stop);
  }
  const agent::Stat request{{user_, path}, links == Links::kFollow, with_attributes_};
  return checked(AgentCall(connections_, std::move(stop)).ask<agent::FileStatus>(request).info);
}

void GuestFiles::remove(const std::string& path, std::stop_token stop) const {
  change(connections_, "remove", path, agent::Remove{{user_, path}, false}, std::move(stop));
}

void GuestFiles::remove_tree(const std::string& path, std::stop_token stop) const {
  change(connections_, "remove", path, agent::Remove{{user_, path}, true}, std::move(stop));
}

void GuestFiles::rename(const std::string& from, const std::string& to,
                        std::stop_token stop) const {
  change(connections_, "rename", from + " -> " + to, agent::Rename{{user_, from}, to},
         std::move(stop));
}

void GuestFiles::make_directory(const std::string& path, std::stop_token stop) const {
  change(connections_, "mkdir", path, agent::MakeDirectory{{user_, path}}, std::move(stop));
}

void GuestFiles::make_symlink(const std::string& path, const std::string& target,
                              std::stop_token stop) const {
  const agent::MakeSymlink request{{user_, path}, target};
  change(connections_, "symlink", path, request, std::move(stop));
}

void GuestFiles::set_mode(const std::string& path, uint32_t mode, std::stop_token stop) const {
  change(connections_, "chmod", path, agent::SetMode{{user_, path}, mode}, std::move(stop));
}

}  // namespace hutch
