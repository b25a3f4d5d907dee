#include "service/oci/convert.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/erofs.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/oci/layout.h"
#include "service/oci/unpack.h"

namespace hutch::oci {
namespace {

namespace fs = std::filesystem;

// The guest's ordinary user.
constexpr uid_t kUserId = 1000;

// Like escape(), but leaves quotes and backslashes, so that what is escaped already stays as it is.
std::string printable(std::string_view message) {
  std::string text;
  for (size_t end = 0; (end = message.find_first_of("\"\\")) != message.npos;) {
    text += escape(message.substr(0, end)) + message[end];
    message.remove_prefix(end + 1);
  }
  return text + escape(message);
}

// The messages of std::filesystem, the JSON parser and mkfs.erofs hold the archive's bytes as they
// are, which may be commands to the user's terminal.
[[noreturn]] void rethrow_printable() {
  try {
    throw;
  } catch (const Error& error) {
    throw Error(error.code(), printable(error.what()));
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::kInvalidArgument, "{}", printable(error.what()));
  }
}

void write_environment(const std::vector<std::string>& entries, const Warn& warn) {
  std::string text;
  for (const std::string& entry : entries) {
    if (entry.find_first_of("\r\n") == entry.npos) {
      text += entry + "\n";
    } else {
      warn(fmt::format("the variable {} has a line break, and is left out",
                       quote(entry.substr(0, entry.find('=')))));
    }
  }
  const Path file = "etc/hutch/environment";
  if (!is_inside_without_links(file)) {
    fail(ErrorCode::kInvalidArgument, "the image's /etc or /etc/hutch is a link");
  }
  fs::create_directories(file.parent_path());
  replace_file(file, text, Durability::kCached);
  ::chmod(file.c_str(), 0644);
}

// Commands and relative paths start at /workspace, so that becomes a link to the working folder.
void link_workspace(const std::string& working_folder, const Warn& warn) {
  const Path folder = (Path("/") / working_folder / "").lexically_normal().parent_path();
  const Path inner = folder.relative_path();
  if (inner.empty()) {
    return;
  }
  if (is_inside_without_links(inner / "file")) {
    fs::create_directories(inner);
    check(::lchown(inner.c_str(), kUserId, kUserId), "give away {}", quote(folder.native()));
  }
  if (!fs::exists(fs::symlink_status("workspace"))) {
    fs::create_symlink(folder, "workspace");
  } else if (inner != "workspace") {
    warn(fmt::format("the image has a /workspace, so commands start there and not in {}",
                     quote(folder.native())));
  }
}

}  // namespace

Path unpack_root(const Path& archive, const Path& scratch, const Warn& warn) try {
  const Path root = scratch / "root";
  if (holds_image(archive)) {
    Unpacker().unpack(archive, scratch / "archive");
    const ImageLayout layout = read_image_layout();
    Unpacker unpacker;
    fs::create_directories(root);
    fs::current_path(root);
    for (const Path& layer : layout.layers) {
      unpacker.apply_layer(layer, root);
    }
    write_environment(layout.environment, warn);
    link_workspace(layout.working_folder, warn);
  } else {
    Unpacker().unpack(archive, root);
  }
  if (fs::is_empty(root)) {
    fail(ErrorCode::kInvalidArgument, "the archive is empty");
  }
  ::chmod(root.c_str(), 0755);
  return root;
} catch (...) {
  rethrow_printable();
}

void make_erofs(const Path& root, const Path& output) try {
  // Python ignores a .pyc unless its source has the modification time that the .pyc records.
  run_tool({"mkfs.erofs", "--quiet", "--preserve-mtime", "-Enoinline_data", "-U",
            kMappableImageUuid, output, root});
} catch (...) {
  rethrow_printable();
}

}  // namespace hutch::oci
