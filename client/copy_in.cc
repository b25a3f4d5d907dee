#include "base/fail.h"
#include "client/copy.h"

namespace hutch::client {

namespace {

namespace fs = std::filesystem;

bool is_guest_folder(const FileAccess& guest, const Path& path) {
  try {
    return guest.stat(path).type == FileType::kDirectory;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
    return false;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth
void upload_tree(const FileAccess& guest, const Path& from, fs::file_status status, const Path& to,
                 const OnSkipped& on_skipped) {
  const auto mode = static_cast<uint32_t>(status.permissions() & fs::perms::all);
  if (fs::is_regular_file(status)) {
    const Fd file = open_file(from, O_RDONLY);
    guest.write(to, mode, read_from(file.get()));
  } else if (fs::is_symlink(status)) {
    guest.make_symlink(to, fs::read_symlink(from));
  } else if (fs::is_directory(status)) {
    const bool existed = is_guest_folder(guest, to);
    if (!existed) {
      guest.make_directory(to);
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
      upload_tree(guest, entry.path(), entry.symlink_status(), to / entry.path().filename(),
                  on_skipped);
    }
    // The mode is set last, because it may forbid writing to the folder.
    if (!existed) {
      guest.set_mode(to, mode);
    }
  } else {
    on_skipped(from.native());
  }
}

}  // namespace

void copy_in(const FileAccess& guest, const Path& source, const std::string& destination,
             const OnSkipped& on_skipped) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (error) {
    fail_errno(error.value(), fmt::format("read {}", source.native()));
  }
  if (fs::is_other(status)) {
    fail(ErrorCode::kInvalidArgument, "{} is not a file or a folder; pipe it to `hutch write`",
         source.native());
  }
  Path target = destination.empty() ? "." : destination;
  if (!name_of_copy(source).empty() && (!target.has_filename() || is_guest_folder(guest, target))) {
    target /= name_of_copy(source);
  }
  upload_tree(guest, source, status, target, on_skipped);
}

}  // namespace hutch::client
