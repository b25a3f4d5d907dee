#include "cli/image_build.h"

#include <unistd.h>

#include "base/child.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/image_pull.h"
#include "cli/network_options.h"
#include "cli/output.h"
#include "sandbox/image_name.h"
#include "service/oci/registry_access.h"

namespace hutch::cli {
namespace {

constexpr const char* kIgnoreFile = ".dockerignore";

// buildah applies .dockerignore exactly. This spares the upload of what it is sure to leave out:
// the plain paths after the last exception.
std::vector<std::string> tar_command(const Path& folder) {
  std::vector<std::string> excluded;
  const std::string rules = read_file_if_present(folder / kIgnoreFile).value_or("");
  for (const std::string_view rule : split(rules, '\n')) {
    const Path path = (Path("/") / rule / "").lexically_normal().parent_path().relative_path();
    if (rule.starts_with('!')) {
      excluded.clear();
    } else if (rule.find_first_of("#*?[\\") == rule.npos && !path.empty() && path != kIgnoreFile) {
      excluded.push_back("--exclude=./" + path.native());
    }
  }
  std::vector<std::string> command{"tar", "--create", "--file=-", "--anchored", "--no-wildcards"};
  command.insert(command.end(), excluded.begin(), excluded.end());
  command.emplace_back(".");
  return command;
}

// Only for the registries that the build could name, so that the service learns no other password.
Json::Array registries_for(const Json& options) {
  const std::string text = to_lower(options.dump());
  Json::Array registries;
  for (const std::string& registry : oci::registries_known_to_docker()) {
    if (registry == kDockerHub || text.find(registry) != text.npos) {
      add_docker_settings(registries.emplace_back(Json::Object{{"registry", registry}}), registry);
    }
  }
  return registries;
}

Json send_build(client::Client& service, const Json& options, const Path& folder) {
  Pipe pipe = make_pipe();
  Child tar({.arguments = tar_command(folder),
             .fds = {STDIN_FILENO, pipe.writer.get(), STDERR_FILENO},
             .directory = folder});
  pipe.writer.reset();
  const std::string first_line = options.dump() + "\n";
  size_t sent = 0;
  const auto read = [&](std::span<char> buffer) {
    if (sent < first_line.size()) {
      const size_t count = first_line.copy(buffer.data(), buffer.size(), sent);
      sent += count;
      return count;
    }
    const size_t count = read_some(pipe.reader.get(), std::as_writable_bytes(buffer));
    if (count == 0 && tar.wait() != 0) {
      fail(ErrorCode::kInvalidArgument, "cannot read all of {}", folder.native());
    }
    return count;
  };
  return show_image_events(service.open_upload("POST", {{"v1", "image-builds"}}, read));
}

}  // namespace

int build_image(CommandLine& line) {
  Json options = Json::Object();
  std::string folder;
  std::optional<std::string> file;
  line.argument("FOLDER", folder, "The files that the Dockerfile can copy");
  line.option("-t,--tag", "NAME", text_field(options, "tag"),
              "What --image is to call it (required)");
  line.option("-f,--file", "FILE", file, "The Dockerfile (FOLDER/Dockerfile)");
  line.option("--build-arg", "KEY=VALUE", pair_field(options, "buildArgs"),
              "Set an ARG; may be repeated");
  line.option("--target", "STAGE", text_field(options, "target"), "The stage to build (the last)");
  line.flag("--no-cache", [&] { options.set("noCache", true); }, "Run every step again");
  line.option("--cpus", "N", number_field(options, "cpus"), "The builder's virtual CPUs (2)");
  line.option("--memory", "SIZE", text_field(options, "memory"), "The builder's memory (4GiB)");
  add_network_options(line, options);
  line.parse();
  if (options["tag"].is_null()) {
    line.refuse("--tag is required");
  }

  open_file(folder, O_RDONLY | O_DIRECTORY);
  const Path usual = Path(folder) / "Dockerfile";
  const Path podmans = Path(folder) / "Containerfile";
  options.set("dockerfile", read_file(file                                          ? Path(*file)
                                      : !file_exists(usual) && file_exists(podmans) ? podmans
                                                                                    : usual));
  options.set("registries", registries_for(options));
  client::Client service = connect();
  print(printable(send_build(service, options, folder)["name"].text()) + "\n");
  return 0;
}

}  // namespace hutch::cli
