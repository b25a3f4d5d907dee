#include "cli/vm_flags.h"

#include "api/rest/sandbox_json.h"
#include "cli/json_file.h"
#include "cli/network_options.h"
#include "cli/sandbox_options.h"
#include "cli/vm.h"
#include "network/profile.h"
#include "sandbox/given_tap.h"
#include "service/fleet/fleet.h"

namespace hutch::cli {

namespace {

constexpr const char* kServingGroup = "To serve the sandbox";
constexpr const char* kJobGroup = "To run a COMMAND as a batch job";

}  // namespace

VmFlags::Serving::Serving(CommandLine& line, Json& body) {
  line.option("--socket", "PATH", socket, "The Unix socket to serve on (required)");
  line.flag("--ephemeral", ephemeral, "Start afresh, and save nothing at the end");
  line.flag("--last-save", last_save,
            "After a crash, return to its last save, and keep the newer disk as a snapshot");
  // No idle pause by default, because whatever schedules this process decides when it sleeps.
  add_policy_options(line, body, std::chrono::seconds(0));
  previews.emplace(line, "preview", "previews");
}

VmFlags::Job::Job(CommandLine& line) : command(line, /*takes_env=*/false) {
  line.option("--copy-in", "PATH[:TO]", copy_in,
              "Copy a file or folder in first, as `hutch cp` does; may be repeated (to the working "
              "folder)");
  line.option("--copy-out", "PATH[:TO]", copy_out,
              "Copy one out afterwards; may be repeated (to .)");
  line.option("--usage", "FILE", usage, "Write what the job used there, as JSON");
  line.flag("--restart", restart, "Discard the job that is saved under NAME, and start afresh");
  line.optional_command_after_dashes(argv);
}

VmFlags::VmFlags(CommandLine& line) : readiness(line), monitors(line), site(line) {
  Json body = Json::Object();
  line.optional_argument("NAME", name_,
                         "What it is saved under (vm; a job without one is not saved)");
  line.option("--config", "FILE", config_, "The JSON of a create; options are laid over it");
  add_content_options(line, body);
  add_environment_option(line, body);
  add_network_options(line, body);
  line.option("--tap", "DEVICE", tap_, "Use this TAP device in place of the gateway");
  line.option("--address", "IP/PREFIX", address_, "The guest's address on that TAP");
  line.option("--router", "IP", router_, "Its default route there (none)");
  line.group(kServingGroup);
  serving.emplace(line, body);
  line.group(kJobGroup);
  job.emplace(line);
  line.parse();

  if (is_batch_job(line.words())) {
    line.refuse_group(kServingGroup, "is for a sandbox that is served, and not for a batch job");
    serving.reset();
    if (job->argv.empty()) {
      line.refuse("a command is required after --");
    }
  } else {
    line.refuse_group(kJobGroup, "is for a batch job, and needs -- COMMAND");
    job.reset();
    serving->previews->check(line, /*allows_plain=*/false);
    if (!serving->socket) {
      line.refuse("give --socket, or -- COMMAND");
    }
  }
  if (tap_.has_value() != address_.has_value() || (router_ && !tap_)) {
    line.refuse("--tap and --address go together, and --router needs them");
  }
  try {
    read_request(config_ ? merge_json(read_json_file(*config_), body) : body);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void VmFlags::read_request(Json body) {
  if (name_ || (serving && body["name"].is_null())) {
    body.set("name", name_.value_or("vm"));
  }
  if (tap_) {
    if (!body["network"].is_null()) {
      throw UsageError("no network policy applies to --tap; filter that device instead");
    }
    describe_link(address_.value(), router_.value_or(""), site.site().name_servers);
    body.set("unplugged", true);
  }
  const api::Input& settings = settings_.emplace(std::move(body), api::create_fields());
  request_ = api::read_create_request(settings);
  if (!settings.has("idlePauseSeconds")) {
    request_.policy.idle_pause = {};
  }
  check_request(request_);
  if (request_.network) {
    const network::Profile valid(*request_.network);
  }
  if (request_.spares > 0) {
    throw UsageError("`hutch vm` runs one sandbox, and has no spares");
  }
  if (!settings.flag("getOrCreate").value_or(true)) {
    throw UsageError(
        "`hutch vm` always resumes the sandbox of its name; --ephemeral starts afresh");
  }
  for (const char* field : {"idlePauseSeconds", "keepDays", "spendingCap", "leaseSeconds"}) {
    if (job && settings.has(field)) {
      settings.refuse(field, "is for a sandbox that is served, and not for a batch job");
    }
  }
}

Home::Backends VmFlags::backends() const {
  if (!tap_) {
    return {};
  }
  SharedLink link = describe_link(address_.value(), router_.value_or(""), site.site().name_servers);
  return {.tap = std::make_shared<GivenTap>(open_tap(*tap_), std::move(link))};
}

}  // namespace hutch::cli
