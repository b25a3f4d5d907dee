// The scenario `images`: what an image costs that shares its layers with another.

#include "base/fail.h"
#include "bench/load/scratch_service.h"
#include "bench/scenarios/scenarios.h"
#include "client/remote_sandbox.h"

namespace hutch::bench {
namespace {

// Images' files are those that are named by a SHA-256.
double size_of_images(const Path& home) {
  uint64_t size = 0;
  for (const Path& file : list_folder(home / "layers")) {
    size += file.filename().native().size() == 64 ? allocated_size(file) : 0;
  }
  return static_cast<double>(size);
}

void time_first_command(Trial& trial, ScratchService& service, const std::string& image,
                        const Metric& metric) {
  trial.recorder().check_in();
  std::string id;
  trial.recorder().time(metric, [&] {
    id = service.create(service.admin(), {{"image", image}});
    const http::Json command = http::Json::Object{{"argv", trial.probe().argv}};
    if (client::RemoteSandbox(service.admin(), id).exec(command)["exitCode"].integer() != 0) {
      fail(ErrorCode::kInvalidArgument, "the command failed in {}", image);
    }
  });
  client::RemoteSandbox(service.admin(), id).stop();
}

}  // namespace

void pulled_images(Trial& trial) {
  const std::optional<ServiceRecipe> recipe = trial.subject().service_recipe();
  const std::vector<std::string>& images = trial.workload().pulls;
  if (!recipe || images.empty()) {
    return;
  }
  ScratchService service(*recipe);
  for (const std::string& image : images) {
    time_first_command(trial, service, image,
                       &image == &images.front()
                           ? duration("pull_first", "pull the first image and run a command")
                           : duration("pull_next", "pull each further image and run a command"));
  }
  trial.record(size("images_stored", fmt::format("the files of {} images", images.size())),
               size_of_images(service.home()));
  for (uint32_t round = 0; round < trial.workload().rounds; ++round) {
    for (const bool is_first : {round % 2 == 0, round % 2 != 0}) {
      time_first_command(
          trial, service, is_first ? images.front() : images.back(),
          is_first ? duration("create_first_image", "create from the first image, to a command")
                   : duration("create_last_image", "create from the last image, to a command"));
    }
  }
}

}  // namespace hutch::bench
