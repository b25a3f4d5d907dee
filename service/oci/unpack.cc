#include "service/oci/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/images.h"

namespace hutch::oci {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReadSize = 256 * kKiB;
// OCI image format, "Whiteouts".
constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

std::string reason_of(archive* handle) {
  const char* const reason = archive_error_string(handle);
  return reason != nullptr ? escape(reason) : "it is damaged";
}

Path relative_entry_path(const char* name) {
  const Path path = Path(name != nullptr ? name : "").relative_path();
  if (std::ranges::find(path, "..") != path.end()) {
    fail(ErrorCode::kInvalidArgument, "the archive's entry {} has \"..\" in its path", quote(name));
  }
  const Path normal = (path / "").lexically_normal().parent_path();
  return normal.empty() ? "." : normal;
}

// Stops early if `visit` returns false.
void for_each_entry(const Path& path, const std::function<bool(archive*, archive_entry*)>& visit) {
  const Archive reader(archive_read_new(), archive_free);
  archive_read_support_filter_all(reader.get());
  archive_read_support_format_tar(reader.get());
  int result = archive_read_open_filename(reader.get(), path.c_str(), kReadSize);
  archive_entry* entry = nullptr;
  // libarchive warns of a name that is not valid UTF-8. Such a name is used as it is.
  while (result == ARCHIVE_OK || result == ARCHIVE_WARN) {
    if (entry != nullptr && !visit(reader.get(), entry)) {
      return;
    }
    result = archive_read_next_header(reader.get(), &entry);
  }
  if (result != ARCHIVE_EOF) {
    fail(ErrorCode::kInvalidArgument, "cannot read {} as a tar archive: {}",
         quote(path.filename().native()), reason_of(reader.get()));
  }
}

bool is_whiteout(const Path& path) {
  return path.filename().native().starts_with(kWhiteout);
}

void remove_inside(const Path& path) {
  if (path.filename() == ".." || path.filename() == "." || !path.has_filename()) {
    fail(ErrorCode::kInvalidArgument, "the archive has a whiteout of {}", quote(path.native()));
  }
  // A path through a link could lead out of the root, and no lower layer made a file by that path.
  if (is_inside_without_links(path)) {
    std::error_code missing;
    fs::remove_all(path, missing);
  }
}

// Deletes what the entry hides of the lower layers.
bool delete_hidden_files(archive* /*reader*/, archive_entry* entry) {
  const Path path = relative_entry_path(archive_entry_pathname(entry));
  const std::string name = path.filename();
  if (name == kOpaque) {
    std::error_code missing;
    for (const Path& child : fs::directory_iterator("." / path.parent_path(), missing)) {
      remove_inside(child);
    }
  } else if (is_whiteout(path)) {
    remove_inside(path.parent_path() / name.substr(kWhiteout.size()));
  } else if (archive_entry_filetype(entry) != AE_IFDIR) {
    remove_inside(path);
  }
  return true;
}

}  // namespace

bool is_inside_without_links(const Path& path) {
  Path so_far;
  for (const Path& part : path.parent_path()) {
    so_far /= part;
    std::error_code missing;
    if (part == ".." || fs::is_symlink(so_far, missing)) {
      return false;
    }
  }
  return path.is_relative() && path.filename() != "..";
}

bool holds_image(const Path& archive) {
  bool has_manifest = false;
  bool has_system = false;
  for_each_entry(archive, [&](struct archive*, archive_entry* entry) {
    const Path path = relative_entry_path(archive_entry_pathname(entry));
    const Path top = *path.begin();
    has_manifest = has_manifest || path == "manifest.json" || path == "oci-layout";
    has_system = top == "bin" || top == "etc" || top == "usr";
    return !has_system;
  });
  return has_manifest && !has_system;
}

void Unpacker::unpack(const Path& archive, const Path& folder) {
  fs::create_directories(folder);
  fs::current_path(folder);
  extract(archive, /*has_whiteouts=*/false);
}

void Unpacker::apply_layer(const Path& archive, const Path& folder) {
  fs::create_directories(folder);
  fs::current_path(folder);
  for_each_entry(archive, delete_hidden_files);
  extract(archive, /*has_whiteouts=*/true);
}

void Unpacker::extract(const Path& path, bool has_whiteouts) {
  const Archive writer(archive_write_disk_new(), archive_free);
  // No lookup of user names is set, so files keep their numeric owners. This host's names for those
  // numbers are not the image's.
  archive_write_disk_set_options(
      writer.get(), ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
                        ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                        ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS);
  for_each_entry(path, [&](archive* reader, archive_entry* entry) {
    const Path name = relative_entry_path(archive_entry_pathname(entry));
    if (has_whiteouts && is_whiteout(name)) {
      return true;
    }
    size_ += std::min<uint64_t>(archive_entry_size(entry), kMaxImageSize) + 4 * kKiB;
    if (size_ > kMaxImageSize) {
      fail(ErrorCode::kLimitExceeded, "an image has at most {}", format_size(kMaxImageSize));
    }
    archive_entry_copy_pathname(entry, name.c_str());
    if (const char* const target = archive_entry_hardlink(entry)) {
      archive_entry_copy_hardlink(entry, relative_entry_path(target).c_str());
    }
    if (archive_read_extract2(reader, entry, writer.get()) != ARCHIVE_OK) {
      fail(ErrorCode::kInvalidArgument, "cannot unpack {}: {}", quote(name.native()),
           reason_of(reader));
    }
    return true;
  });
}

}  // namespace hutch::oci
