#include "cli/job/plan.h"

#include "api/rest/process_json.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "bundle/reader.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "sandbox/image_name.h"
#include "sandbox/labels.h"
#include "sandbox/store/store.h"
#include "service/fleet/shared_catalog.h"
#include "service/oci/pull.h"

namespace hutch::cli {

namespace {

std::string id_of(const std::optional<CatalogEntry>& found, std::string_view kind, ErrorCode code,
                  std::string_view name) {
  if (!found) {
    fail(code, "this home has no {0} {1}: `hutch {0} list` shows those that it has", kind,
         quote_name(name));
  }
  return found->id;
}

// A job has no fleet, so it cannot build an image from its recipe.
void pull_for_job(const Home& home, const std::string& image) {
  if (!has_recipe(normal_image_name(image))) {
    oci::pull_image(home, {.reference = image, .only_if_missing = true},
                    {.helper = oci::helper_of(home.options().assets),
                     .progress = {.log = [](std::string_view text) { warn(trim(text)); }}});
  }
}

SandboxOptions plan_sandbox(const VmFlags& flags, const Home& home) {
  const CreateRequest& request = flags.request();
  SandboxOptions options{
      .shape = request.shape.over(Shape()),
      .environment = request.environment,
      .cold_boot = request.cold_boot,
      .network = request.network,
      .replaces_snapshot_network = request.replaces_snapshot_network && request.snapshot,
      .name = request.name.value_or(""),
      .labels = request.labels,
      .ephemeral = !request.name,
      .user = request.user,
      .entrypoint = request.entrypoint};
  if (request.snapshot) {
    options.snapshot_id = id_of(find_shared_snapshot(home, *request.snapshot), "snapshot",
                                ErrorCode::kSnapshotNotFound, *request.snapshot);
  } else if (request.shape.image && request.pulls &&
             !bundle::is_inside(home.options().assets.images)) {
    pull_for_job(home, *request.shape.image);
  }
  for (const MountRequest& mount : request.volumes) {
    const std::string id = id_of(find_shared_volume(home, mount.volume), "volume",
                                 ErrorCode::kVolumeNotFound, mount.volume);
    options.volumes.push_back({id, mount.path, mount.read_only});
  }
  // A container often has /dev/kvm and no other device.
  if (options.network && !flags.settings().has("network") && !file_exists("/dev/net/tun")) {
    warn("the job has no network, since there is no /dev/net/tun; --unplugged asks for that");
    options.network.reset();
  }
  if (options.network) {
    options.network->secret_scope = Tenant::administrator().name;
  }
  return options;
}

Command plan_command(const VmFlags::Job& job) {
  Json body = job.command.body;
  if (job.command.on_terminal) {
    body.set("pty", terminal_size());
  }
  body.set("argv", job.argv);
  Command command = api::read_command(api::Input(std::move(body), api::command_fields({})));
  command.id = "job";
  command.open_stdin = !stdin_is_null();
  return command;
}

// The host's path may have colons in it, and the guest's may not.
JobCopy parse_copy(const std::string& text, size_t colon) {
  JobCopy copy{text.substr(0, colon), colon == text.npos ? "." : text.substr(colon + 1)};
  if (copy.source.empty() || copy.destination.empty()) {
    throw UsageError(quote_name(text) + " is not PATH or PATH:TO");
  }
  return copy;
}

// The job's results would be lost if this came to light only at its end.
void require_writable(const Path& destination) {
  Path existing = std::filesystem::absolute(destination);
  while (!file_exists(existing)) {
    existing = existing.parent_path();
  }
  if (std::filesystem::is_regular_file(existing)) {
    existing = existing.parent_path();
  }
  check(::access(existing.c_str(), W_OK), "copy out to {}", destination.native());
}

}  // namespace

JobPlan plan_job(const VmFlags& flags, const Home& home) {
  const VmFlags::Job& job = flags.job.value();
  JobPlan plan{.sandbox = plan_sandbox(flags, home), .command = plan_command(job)};
  if (job.restart && !plan.is_named()) {
    throw UsageError("--restart needs the job's NAME");
  }
  for (const std::string& text : job.copy_in) {
    plan.copies_in.push_back(parse_copy(text, text.rfind(':')));
  }
  for (const std::string& text : job.copy_out) {
    require_writable(plan.copies_out.emplace_back(parse_copy(text, text.find(':'))).destination);
  }
  return plan;
}

}  // namespace hutch::cli
