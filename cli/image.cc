#include <fcntl.h>

#include <array>

#include "base/child.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/temporary_folder.h"
#include "bundle/reader.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "sandbox/images.h"

namespace hutch::cli {

namespace {

// Under fakeroot, hutch-image can give files any owner, mode or type with no effect on this host.
void convert(const Path& archive, const Path& image) {
  if (bundle::Reader::own() != nullptr) {
    fail(ErrorCode::kUnsupported,
         "a bundle cannot convert archives. Import it with an installed Hutch, and bundle the "
         "result");
  }
  open_file(archive, O_RDONLY);
  const Path tool = executable_directory() / "hutch-image";
  const Launch launch{
      .arguments = {"fakeroot", "--", tool, std::filesystem::absolute(archive), image},
      .fds = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}};
  if (Child(launch).wait() != 0) {
    fail(ErrorCode::kInvalidArgument, "{} was not imported", archive.native());
  }
}

int import_image(CommandLine& line) {
  std::string archive;
  std::optional<std::string> name;
  std::optional<std::string> output;
  line.argument("ARCHIVE", archive, "A root file system's tar, or an OCI or `docker save` archive");
  line.optional_argument("NAME", name, "What --image is to call it");
  line.option("-o,--output", "FILE", output, "Write the image here, and not to a service");
  line.parse();
  if (name.has_value() == output.has_value()) {
    line.refuse("give either a NAME or --output");
  }

  const std::string checked_name = name ? checked_image_name(*name) : "";
  const TemporaryFolder folder;
  const Path image = folder.path() / "image.erofs";
  convert(archive, image);
  if (output) {
    std::filesystem::copy_file(image, *output, std::filesystem::copy_options::overwrite_existing);
  } else {
    const Fd file = open_file(image, O_RDONLY);
    client::Client service = connect();
    service.upload("PUT", {{"v1", "images", checked_name}}, client::read_from(file.get()));
  }
  return 0;
}

int list_images(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json images = connect().request("GET", {{"v1", "info"}})["images"];
  if (as_json) {
    print_json(images);
    return 0;
  }
  for (const Json& image : images.items()) {
    print(printable(image.text()) + "\n");
  }
  return 0;
}

int delete_images(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, "An image that was imported");
  line.parse();

  client::Client service = connect();
  return for_each_name(
      names, [&](const std::string& name) { service.request("DELETE", {{"v1", "images", name}}); });
}

constexpr auto kImageCommands = std::to_array<Subcommand>({
    {"import", "Make an image from an archive", import_image},
    {"list", "List the images", list_images},
    {"delete", "Delete images; sandboxes keep the one that they were made from", delete_images},
});

}  // namespace

int image(CommandLine& line) {
  return dispatch(line, kImageCommands);
}

}  // namespace hutch::cli
