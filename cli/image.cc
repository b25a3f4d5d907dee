#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "base/temporary_folder.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/image_build.h"
#include "cli/image_pull.h"
#include "service/oci/import.h"
#include "service/oci/pull.h"

namespace hutch::cli {

namespace {

int pull_images(CommandLine& line) {
  std::vector<std::string> references;
  Json request = Json::Object();
  line.arguments("REFERENCE", references, "Such as python:3.13 or ghcr.io/team/app@sha256:...");
  line.option(
      "--ca-roots", "FILE",
      [&](const std::string& file) { request.set("caRoots", read_file(file)); },
      "Trust these PEM certificates too (those of Docker's certs.d)");
  line.flag("--plain-http", [&] { request.set("plainHttp", true); }, "The registry has no TLS");
  line.parse();

  client::Client service = connect();
  return for_each_name(references, [&](const std::string& reference) {
    request.set("reference", reference);
    print(printable(pull_with_progress(service, request)["name"].text()) + "\n");
  });
}

void convert_to_file(int archive, const Path& output) {
  const TemporaryFolder folder;
  Store store(folder.path());
  oci::ImageMaker maker(store,
                        {.helper = oci::helper_of(Assets::installed()), .copies_all_layers = true});
  const ImageRecord record =
      oci::import_archive(maker, [&](const oci::Sink& sink) { read_in_chunks(archive, sink); });
  const Fd file = open_file(output, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  read_in_chunks(open_file(store.path_of(record.image), O_RDONLY).get(),
                 [&](Bytes chunk) { write_all(file.get(), chunk); });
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

  const Fd file = open_file(archive, O_RDONLY);
  try {
    if (output) {
      convert_to_file(file.get(), *output);
    } else {
      connect().upload("POST", {{"v1", "image-imports"}, {{"name", *name}}},
                       client::read_from(file.get()));
    }
  } catch (const Error& error) {
    fail(error.code(), "{} was not imported: {}", archive, error.what());
  }
  return 0;
}

int list_images(CommandLine& line) {
  bool as_json = false;
  bool is_long = false;
  line.flag("-l,--long", is_long, "Also give each one's origin, size and digest");
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json images = connect().request("GET", {{"v1", "images"}})["images"];
  Json::Array names;
  std::vector<Row> rows{{"NAME", "ORIGIN", "SIZE", "CREATED", "DIGEST"}};
  for (const Json& image : images.items()) {
    const bool is_file = image["size"].is_null();
    names.push_back(image["name"]);
    rows.push_back({image["name"].text(), image["origin"].text(),
                    is_file ? "-" : format_size(image["size"].integer()),
                    is_file ? "-" : local_time(image["createdAt"]), text_or_dash(image["digest"])});
  }
  if (as_json) {
    print_json(is_long ? images : names);
  } else if (is_long) {
    print_table(rows);
  } else {
    for (const Json& name : names) {
      print(printable(name.text()) + "\n");
    }
  }
  return 0;
}

int delete_images(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, "An image that was pulled, built or imported");
  line.parse();

  client::Client service = connect();
  return for_each_name(
      names, [&](const std::string& name) { service.request("DELETE", {{"v1", "images", name}}); });
}

int prune_images(CommandLine& line) {
  bool all = false;
  line.flag("-a,--all", all, "Also delete your images that no sandbox or snapshot has");
  line.parse();

  const Json result =
      connect().request("POST", {{"v1", "image-prunes"}}, Json::Object{{"all", all}});
  for (const Json& name : result["deleted"].items()) {
    print("deleted " + printable(name.text()) + "\n");
  }
  print("freed " + format_size(result["freedBytes"].integer()) + "\n");
  return 0;
}

constexpr auto kImageCommands = std::to_array<Subcommand>({
    {"pull", "Fetch images from their registries", pull_images},
    {"build", "Build a Dockerfile in a sandbox", build_image},
    {"import", "Make an image from an archive", import_image},
    {"list", "List the images", list_images},
    {"delete", "Delete images; sandboxes keep the one that they were made from", delete_images},
    {"prune", "Free the build cache, and the layers that nothing uses", prune_images},
});

}  // namespace

int image(CommandLine& line) {
  return dispatch(line, kImageCommands);
}

}  // namespace hutch::cli
