#include "cli/sandbox_options.h"

#include "base/text.h"
#include "cli/network_options.h"

namespace hutch::cli {

namespace {

Json parse_mount(const std::string& text) {
  // Split at ":/", because a volume's name may hold a colon too.
  const size_t colon = text.find(":/");
  if (colon == std::string::npos) {
    throw UsageError(quote(text) + " is not NAME:/PATH or NAME:/PATH:ro");
  }
  const auto [path, read_only] = parse_path_with_access(text.substr(colon + 1));
  return Json::Object{{"volume", text.substr(0, colon)}, {"path", path}, {"readOnly", read_only}};
}

CommandLine::Setter mount_field(Json& body) {
  return [&body](const std::string& text) {
    Json::Array mounts = body["volumes"].is_null() ? Json::Array() : body["volumes"].items();
    mounts.push_back(parse_mount(text));
    body.set("volumes", std::move(mounts));
  };
}

CommandLine::Setter cap_field(Json& body) {
  return [&body](const std::string& text) {
    const std::string dollars = text.starts_with('$') ? text.substr(1) : text;
    body.set("spendingCap", to_lower(text) == "none" ? Json("none") : Json(parse_number(dollars)));
  };
}

CommandLine::Setter keep_field(Json& body) {
  return [&body](const std::string& text) {
    body.set("keepDays", to_lower(text) == "none" ? Json("none") : Json(parse_number(text)));
  };
}

CommandLine::Setter switch_field(Json& body, const char* name) {
  return [&body, name](const std::string& text) {
    if (to_lower(text) != "on" && to_lower(text) != "off") {
      throw UsageError(quote(text) + " is neither on nor off");
    }
    body.set(name, to_lower(text) == "on");
  };
}

}  // namespace

PathWithAccess parse_path_with_access(std::string text) {
  const bool read_only = to_lower(text).ends_with(":ro");
  if (read_only || to_lower(text).ends_with(":rw")) {
    text.erase(text.rfind(':'));
  }
  return {.path = std::move(text), .read_only = read_only};
}

void add_shape_options(CommandLine& line, Json& body) {
  line.option("--cpus", "N", number_field(body, "cpus"), "Virtual CPUs, 1 to 16 (2)");
  line.option("--memory", "SIZE", text_field(body, "memory"), "128MiB to 64GiB (4GiB)");
  line.option("--disk", "SIZE", text_field(body, "disk"), "128MiB to 1TiB (10GiB)");
  line.option("--image", "NAME", text_field(body, "image"),
              "An image, which is pulled if need be (default)");
  line.flag("--unplugged", [&body] { body.set("unplugged", true); }, "Give it no network for life");
}

void add_content_options(CommandLine& line, Json& body) {
  add_shape_options(line, body);
  line.option("--from", "SNAPSHOT", text_field(body, "snapshot"), "Start from this snapshot");
  line.flag(
      "--entrypoint", [&body] { body.set("entrypoint", true); },
      "Start the image's own command, as the process `entrypoint`");
  line.option("-v,--volume", "NAME:/PATH[:ro]", mount_field(body), "Mount a volume; up to 8 times");
}

void add_sandbox_options(CommandLine& line, Json& body) {
  add_content_options(line, body);
  line.option("--spares", "N", number_field(body, "spares"),
              "Keep N more like it started, for the next creates with this flag");
  add_policy_options(line, body);
  add_network_options(line, body);
}

void add_policy_options(CommandLine& line, Json& body, std::chrono::seconds idle_pause) {
  line.option(
      "--idle-pause", "SECONDS", number_field(body, "idlePauseSeconds"),
      "Pause after this long unused, or never if 0 (" + std::to_string(idle_pause.count()) + ")");
  line.option("--keep-days", "DAYS", keep_field(body),
              "Delete it once paused this long: 1 to 365, or none (30; none if named)");
  line.option("--spending-cap", "DOLLARS", cap_field(body), "Pause it at this cost (none)");
  line.option("--strict-lease", "on|off", switch_field(body, "strictLease"),
              "End its lease on time, even during a call (off)");
  line.option("--pause-at-lease-end", "on|off", switch_field(body, "pauseAtLeaseEnd"),
              "Pause it then, even if it has no name (off)");
  line.option("--auto-wake", "on|off", switch_field(body, "autoWake"),
              "Let any call undo a pause that was asked for (on)");
  line.option("--wake-lease", "SECONDS", number_field(body, "wakeLeaseSeconds"),
              "The lease that a wake gives it, or none if 0 (0)");
  line.option("--label", "KEY=VALUE", pair_field(body, "labels"), "Label it; may be repeated");
}

void add_environment_option(CommandLine& line, Json& body) {
  line.option("-e,--env", "KEY=VALUE", pair_field(body, "env"),
              "Set a variable for every command; may be repeated");
}

void add_user_option(CommandLine& line, Json& body) {
  line.option("-u,--user", "USER", text_field(body, "user"),
              "The user of every command and file call (the image's)");
}

void add_lease_option(CommandLine& line, Json& body) {
  line.option("--lease", "SECONDS", number_field(body, "leaseSeconds"),
              "Unless renewed by then, stop it, or pause it if it has a name");
}

}  // namespace hutch::cli
