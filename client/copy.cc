#include "client/copy.h"

#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "client/bytes.h"
#include "folders/packer.h"
#include "folders/unpacker.h"

namespace hutch::client {

namespace {

namespace fs = std::filesystem;

// The name that a copy of `source` takes in a folder. Empty if its contents are meant.
std::string name_of_copy(const Path& source) {
  const Path name = source.has_filename() ? source.filename() : source.parent_path().filename();
  return name == "." || name == ".." ? "" : name.native();
}

folders::Source reported(folders::Source source, const Path& root, const CopyOptions& options) {
  return [source = std::move(source), root, &options, so_far = folders::Report()]() mutable {
    std::optional<folders::Piece> piece = source();
    if (piece && piece->type == FileType::kOther) {
      options.on_skipped((root / piece->path).native());
    } else if (piece && piece->type != FileType::kDirectory) {
      so_far.files += piece->has_more ? 0 : 1;
      so_far.bytes += piece->type == FileType::kFile ? piece->bytes.size() : 0;
      options.on_progress(so_far);
    }
    return piece;
  };
}

bool is_guest_folder(const FileAccess& guest, const Path& path) try {
  return guest.type_of(path) == FileType::kDirectory;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound) {
    throw;
  }
  return false;
}

// This only spares sending what the guest would keep, so it may lack any file.
std::map<std::string, int64_t> times_in(const FileAccess& guest, const Path& path,
                                        folders::Selection selection) {
  selection.has_contents = false;
  std::map<std::string, int64_t> times;
  try {
    for (const folders::Source listing = guest.read(path, selection);
         const auto piece = listing();) {
      times.emplace(piece->path, piece->modified_ns);
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound && error.code() != ErrorCode::kPermissionDenied) {
      throw;
    }
  }
  return times;
}

}  // namespace

folders::Report copy_in(const FileAccess& guest, const Path& source, const std::string& destination,
                        const CopyOptions& options) {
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
  if (const std::string name = name_of_copy(source);
      !name.empty() && (!target.has_filename() || is_guest_folder(guest, target))) {
    target /= name;
  }
  const auto times = options.updates ? times_in(guest, target, options.selection)
                                     : std::map<std::string, int64_t>();
  const auto is_wanted = [&](const folders::Piece& piece) {
    const auto theirs = times.find(piece.path);
    return piece.type != FileType::kFile || theirs == times.end() ||
           folders::is_newer(piece.modified_ns, theirs->second);
  };
  return guest.write(target, options.updates, [&] {
    const auto packer = std::make_shared<folders::Packer>(source, options.selection);
    const auto next_wanted = [packer, &is_wanted] {
      std::optional<folders::Piece> piece = packer->next();
      while (piece && !is_wanted(*piece)) {
        piece = packer->next();
      }
      return piece;
    };
    return reported(next_wanted, source, options);
  });
}

folders::Report copy_out(const FileAccess& guest, const std::string& source,
                         const Path& destination, const CopyOptions& options) {
  const Path from = source.empty() ? "." : source;
  const FileType type = guest.type_of(from);
  if (type == FileType::kOther) {
    fail(ErrorCode::kInvalidArgument, "{} is a pipe, socket or device; use a command instead",
         quote(source));
  }
  const folders::Source next = reported(guest.read(from, options.selection), from, options);
  if (type == FileType::kFile && fs::is_other(destination) && !fs::is_symlink(destination)) {
    const Fd device = open_file(destination, O_WRONLY);  // Such as /dev/null: never to be replaced.
    while (const std::optional<folders::Piece> piece = next()) {
      write_to(device.get())(piece->bytes);
    }
    return {};
  }
  const bool goes_inside = fs::is_directory(destination) || !destination.has_filename();
  folders::Unpacker unpacker(goes_inside ? destination : fs::absolute(destination).parent_path(),
                             goes_inside ? name_of_copy(from == "~" || from == "~/" ? "." : from)
                                         : destination.filename().native(),
                             {.updates = options.updates});
  while (const std::optional<folders::Piece> piece = next()) {
    if (type == FileType::kFile && (piece->type != type || !piece->path.empty())) {
      fail(ErrorCode::kMalformedData, "{} is no longer a file", quote(source));
    }
    unpacker.add(*piece);
  }
  return unpacker.finish();
}

}  // namespace hutch::client
