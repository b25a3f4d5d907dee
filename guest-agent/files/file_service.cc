#include "guest-agent/files/file_service.h"

#include <cstdio>
#include <optional>

#include "base/fail.h"
#include "base/text.h"
#include "guest-agent/files/attributes.h"
#include "guest-agent/files/durability.h"
#include "guest-agent/files/folder_calls.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/files/transfers.h"
#include "guest-agent/files/walk.h"

namespace hutch::agent {
namespace {

using Reply = Workers::Reply;

uint32_t checked_mode(uint32_t mode) {
  if ((mode & ~ALLPERMS) != 0) {
    fail(ErrorCode::kInvalidArgument, "{:#o} is not a file mode; the highest is 07777", mode);
  }
  return mode;
}

Reply changed_in(const Path& folder) {
  sync_folder(folder);
  return {FilesChanged{.is_synced = true}};
}

// One call about a file, with what it has open between requests.
class FileCall {
 public:
  // `new_path` is a Rename's.
  FileCall(std::string given_path, Path path, Path new_path)
      : given_path_(std::move(given_path)),
        path_(std::move(path)),
        new_path_(std::move(new_path)) {}

  Reply step(const Frame& request, const std::stop_token& given_up) {
    given_up_ = given_up;
    if (upload_) {
      return write(request.as<FilePiece>());
    }
    if (download_ || walk_) {
      request.as<Next>();
      return download_ ? read() : list();
    }
    return begin(request);
  }

 private:
  Reply begin(const Frame& request) {
    switch (request.header.type) {
      case ReadFile::kType:
        return begin_read(request.as<ReadFile>());
      case WriteFile::kType:
        return begin_write(request.as<WriteFile>());
      case ListFiles::kType:
        return begin_list(request.as<ListFiles>());
      case Stat::kType:
        return stat(request.as<Stat>());
      case Remove::kType:
        return remove(request.as<Remove>().recursive);
      case Rename::kType:
        return rename(new_path_);
      case MakeDirectory::kType:
        make_directories(path_);
        return changed_in(path_);
      case MakeSymlink::kType:
        return make_symlink(request.as<MakeSymlink>().link_target);
      case SetMode::kType:
        return set_mode(checked_mode(request.as<SetMode>().mode));
      default:
        fail_unexpected(request.header.type);
    }
  }

  Reply begin_read(const ReadFile& request) {
    download_.emplace(path_, request.offset, request.length);
    return read();
  }

  Reply read() {
    const FilePiece piece = download_.value().next();
    return {piece, piece.last};
  }

  Reply begin_write(const WriteFile& request) {
    if (given_path_.ends_with('/')) {
      fail_on(EISDIR, "write", path_ / "");
    }
    checked_mode(request.mode.value_or(0));
    upload_.emplace(path_, request.mode, request.attributes);
    return write(request.piece);
  }

  Reply write(const FilePiece& piece) {
    Upload& upload = upload_.value();
    upload.append(piece.bytes);
    if (!piece.last) {
      return {Done{}, false};
    }
    return {FileStatus{.info = upload.commit(given_up_), .is_synced = true}};
  }

  Reply begin_list(const ListFiles& request) {
    walk_.emplace(path_, request.depth, request.with_attributes);
    return list();
  }

  Reply list() {
    const FileBatch batch = walk_.value().next_batch();
    return {batch, batch.last};
  }

  Reply stat(const Stat& request) const {
    struct stat status{};
    const int flags = request.follow_link ? 0 : AT_SYMLINK_NOFOLLOW;
    check_on(::fstatat(AT_FDCWD, path_.c_str(), &status, flags), "find", path_);
    FileInfo info = describe(path_, status);
    if (info.type == FileType::kSymlink) {
      info.link_target = read_link(AT_FDCWD, path_.c_str());
    }
    if (request.with_attributes) {
      info.attributes = read_attributes(path_, request.follow_link);
    }
    return {FileStatus{std::move(info)}};
  }

  Reply remove(bool recursive) const {
    // Like rm(1), refuse "", "." and "..", so that an accidentally empty path does not delete the
    // workspace. Likewise "~", which may be meant as the name of a folder there.
    const Path name = resolve("", given_path_).filename();
    if (name.empty() || name == ".." || name != path_.filename()) {
      fail(ErrorCode::kInvalidArgument, "cannot remove {}: give the folder's own name",
           quote(given_path_));
    }
    if (::remove(path_.c_str()) < 0) {
      std::error_code error(errno, std::generic_category());
      if (recursive && error == std::errc::directory_not_empty) {
        std::filesystem::remove_all(path_, error);
      }
      if (error) {
        fail_on(error.value(), "remove", path_);
      }
    }
    return changed_in(path_.parent_path());
  }

  Reply rename(const Path& to) const {
    struct stat status{};
    check_on(::lstat(path_.c_str(), &status), "rename", path_);
    if (S_ISREG(status.st_mode)) {
      // A command may have just written the file, and the new name must not reach the disk before
      // the data.
      if (const Fd file{::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)}) {
        write_back(file.get(), path_);
      }
    }
    make_directories(to.parent_path());
    const std::string verb = fmt::format("rename {} to", quote(path_.native()));
    check_on(::rename(path_.c_str(), to.c_str()), verb, to);
    return changed_in(to.parent_path());
  }

  Reply make_symlink(const std::string& target) const {
    if (target.empty() || target.find('\0') != std::string::npos) {
      fail(ErrorCode::kInvalidArgument, "a link cannot point to {}", quote(target));
    }
    make_directories(path_.parent_path());
    const Path draft = draft_beside(path_);
    check_on(::symlink(target.c_str(), draft.c_str()), "make the link", path_);
    move_draft(draft, path_);
    return changed_in(path_.parent_path());
  }

  Reply set_mode(uint32_t mode) const {
    check_on(::chmod(path_.c_str(), mode), "change the mode of", path_);
    // Sync the file system that holds the inode: a link may lead to another one, and a folder may
    // be a mount point.
    std::error_code gone;
    const Path real = std::filesystem::canonical(path_, gone);
    return changed_in(std::filesystem::is_directory(real, gone) ? real : real.parent_path());
  }

  std::string given_path_;
  Path path_;
  Path new_path_;
  std::stop_token given_up_;
  std::optional<Download> download_;
  std::optional<Upload> upload_;
  std::optional<Walk> walk_;
};

}  // namespace

std::unique_ptr<CallHandler> FileService::serve(Call& call, const Frame& request) {
  auto target = decode_body<FileTarget>(request.payload);
  const bool has_roots_rights = target.user.starts_with('+');
  User user = users_.find(target.user.substr(has_roots_rights ? 1 : 0));
  Path path = planner_.path_of(target.path, user);
  Workers::Step step = folder_steps(request, path);
  if (!step) {
    Path new_path = request.is<Rename>() ? planner_.path_of(request.as<Rename>().to, user) : Path();
    step = std::bind_front(
        &FileCall::step,
        std::make_shared<FileCall>(std::move(target.path), std::move(path), std::move(new_path)));
  }
  return workers_.serve(call, request,
                        [user = std::move(user), has_roots_rights, step = std::move(step)](
                            const Frame& frame, const std::stop_token& given_up) {
                          const ActingAs acting(user, has_roots_rights);
                          return step(frame, given_up);
                        });
}

}  // namespace hutch::agent
