#include <elf.h>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/random.h"
#include "base/temporary_folder.h"
#include "bundle/writer.h"
#include "cli/commands.h"
#include "hutch/home.h"
#include "sandbox/asset_files.h"
#include "sandbox/home_impl.h"
#include "sandbox/image_name.h"
#include "sandbox/images.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/importer.h"

namespace hutch::cli {

namespace {

using Storage = bundle::Writer::Storage;

void require_static(const Path& program) {
  const Fd file = open_asset(program);
  Elf64_Ehdr header{};
  read_at(file.get(), 0, mutable_bytes_of(header));
  for (uint16_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    read_at(file.get(), header.e_phoff + index * sizeof segment, mutable_bytes_of(segment));
    if (segment.p_type == PT_INTERP) {
      fail(ErrorCode::kUnsupported,
           "{} needs this machine's libraries, and a bundle must need none. Use the hutch of the "
           "package or the tarball, or in a checkout run `./dev bundle`",
           program.native());
    }
  }
}

// An image of the catalog is joined with its layers into one file in `folder`.
Path image_as_file(const Assets& assets, const std::string& name, const Path& folder) {
  if (!file_exists(default_home_path() / "catalog")) {
    return assets.image(name);
  }
  const Home home({.path = default_home_path(), .assets = assets, .collects_garbage = false});
  Store& store = home.impl().store();
  const FileLock hold = store.hold();
  Manifest request = request_for(home, "", {.image = name});
  if (!request.has_catalog_image()) {
    return assets.image(name);
  }
  Path path = folder / ((is_plain_image_name(name) ? normal_image_name(name) : "image") + ".erofs");
  const Fd joined = open_file(path, O_WRONLY | O_CREAT);
  for (const StoredFile* part : request.files()) {
    store.verify(*part);
    read_asset(store.path_of(*part), [&](Bytes chunk) { write_all(joined.get(), chunk); });
  }
  return path;
}

void write_bundle(int file, const Assets& assets, const Path& image) {
  bundle::Writer writer(file);
  const auto add = [&](const Path& name, const Path& asset, Storage storage) {
    writer.add(name.native(), storage, [&](const auto& write) {
      Hasher hasher;
      read_asset(asset, [&](Bytes chunk) {
        hasher.add(chunk);
        write(chunk);
      });
      Importer::check_hash(asset, hasher.digest());
      return hasher.digest();
    });
  };
  const Path folder = assets.monitor.parent_path();
  for (const Path& program :
       {folder / "hutch-loader", folder / "hutch", assets.monitor, assets.network_helper}) {
    require_static(program);
    add(program.filename(), program, Storage::kPlain);
  }
  for (const Path& asset : {assets.agent, assets.kernel, assets.blank_disk}) {
    add(asset.lexically_relative(folder), asset, Storage::kCompressed);
  }
  add(assets.images.lexically_relative(folder) / image.filename(), image, Storage::kCompressed);
  writer.finish();
}

}  // namespace

int make_bundle(CommandLine& line) {
  std::optional<std::string> name;
  std::optional<std::string> output;
  line.option("--image", "NAME", name, "The image, which becomes the bundle's default (default)");
  line.option("-o,--output", "FILE", output, "The executable to write (required)");
  line.parse();
  if (!output) {
    line.refuse("--output is required");
  }
  if (std::filesystem::exists(*output) && !std::filesystem::is_regular_file(*output)) {
    line.refuse(*output + " is not a regular file");
  }
  Assets assets = Assets::installed();
  assets.imported_images = imported_images_folder(default_home_path());
  const TemporaryFolder folder;
  const Path image = image_as_file(assets, name.value_or(Shape().image), folder.path());

  // Launches may be running the file that is there, so it is replaced and not written to.
  const Path draft = fmt::format("{}.{}.draft", *output, random_id());
  const std::shared_ptr<void> remove_draft(nullptr, [&](void*) { ::unlink(draft.c_str()); });
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0777);
  write_bundle(file.get(), assets, image);
  sync_file(file.get());
  rename_file(draft, *output);
  return 0;
}

}  // namespace hutch::cli
