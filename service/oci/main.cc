// hutch-image ARCHIVE OUTPUT: makes an EROFS image, with its scratch files beside OUTPUT.
// `hutch image import` runs it under fakeroot. Both paths are absolute.

#include <sys/stat.h>

#include <clocale>
#include <cstdio>

#include "base/child.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/oci/layout.h"
#include "service/oci/unpack.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

// The guest's ordinary user.
constexpr uid_t kUserId = 1000;

void note(const std::string& text) {
  std::fprintf(stderr, "hutch: %s\n", text.c_str());
}

void write_environment(const std::vector<std::string>& entries) {
  std::string text;
  for (const std::string& entry : entries) {
    if (entry.find_first_of("\r\n") == entry.npos) {
      text += entry + "\n";
    } else {
      note(fmt::format("the variable {} has a line break, and is left out",
                       quote(entry.substr(0, entry.find('=')))));
    }
  }
  const Path file = "etc/hutch/environment";
  if (!is_plainly_inside(file)) {
    fail(ErrorCode::kInvalidArgument, "the image's /etc or /etc/hutch is a link");
  }
  fs::create_directories(file.parent_path());
  replace_file(file, text, Durability::kCached);
  ::chmod(file.c_str(), 0644);
}

// Commands and relative paths start at /workspace, so that is made to lead there.
void link_workspace(const std::string& working_folder) {
  const Path folder = (Path("/") / working_folder / "").lexically_normal().parent_path();
  const Path inner = folder.relative_path();
  if (inner.empty()) {
    return;
  }
  if (is_plainly_inside(inner / "file")) {
    fs::create_directories(inner);
    check(::lchown(inner.c_str(), kUserId, kUserId), "give away {}", quote(folder.native()));
  }
  if (!fs::exists(fs::symlink_status("workspace"))) {
    fs::create_symlink(folder, "workspace");
  } else if (inner != "workspace") {
    note(fmt::format("the image has a /workspace, so commands start there and not in {}",
                     quote(folder.native())));
  }
}

void convert(const Path& archive, const Path& output) {
  const Path root = output.parent_path() / "root";
  if (holds_image(archive)) {
    Unpacker().unpack(archive, output.parent_path() / "archive");
    const ImageLayout layout = read_image_layout();
    Unpacker unpacker;
    fs::create_directories(root);
    fs::current_path(root);
    for (const Path& layer : layout.layers) {
      unpacker.apply_layer(layer, root);
    }
    write_environment(layout.environment);
    link_workspace(layout.working_folder);
  } else {
    Unpacker().unpack(archive, root);
  }
  if (fs::is_empty(root)) {
    fail(ErrorCode::kInvalidArgument, "the archive is empty");
  }
  ::chmod(root.c_str(), 0755);
  // A .pyc names the time of its source.
  run_tool({"mkfs.erofs", "--quiet", "--preserve-mtime", output, root});
}

}  // namespace
}  // namespace hutch::host

int main(int argc, char** argv) {
  if (argc != 3) {
    hutch::host::note("hutch-image is started by Hutch itself; try `hutch image import`");
    return 2;
  }
  // libarchive gives names in the locale's encoding.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  ::umask(022);
  try {
    hutch::host::convert(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    hutch::host::note(error.what());
    return 1;
  }
}
