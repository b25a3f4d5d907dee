// The calls that make, find and change sandboxes.

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "c-api/arguments.h"

namespace hutch::c_api {
namespace {

network::Mode mode_of(const std::string& name, bool has_rules) {
  const std::string lower = to_lower(trim(name));
  if (lower == "allow-list" || (lower.empty() && has_rules)) {
    return network::Mode::kAllowList;
  }
  if (lower == "none") {
    return network::Mode::kNone;
  }
  if (lower != "public" && !lower.empty()) {
    fail(ErrorCode::kInvalidArgument, "a policy's mode is public, allow-list or none, not {}",
         quote(name));
  }
  return network::Mode::kPublic;
}

network::Settings settings_of(const hutch_policy& policy) {
  network::Settings settings{.allow = texts_of(policy.allow),
                             .deny = texts_of(policy.deny),
                             .secrets = texts_of(policy.secrets),
                             .secret_scope = text_of(policy.secret_scope),
                             .bytes_per_second = policy.bytes_per_second,
                             .ca_roots = text_of(policy.ca_roots),
                             .wireguard = text_of(policy.wireguard)};
  settings.mode = mode_of(text_of(policy.mode), !settings.allow.empty());
  if (policy.max_connections > 0) {
    settings.max_connections = narrowed(policy.max_connections);
  }
  return settings;
}

// What is 0 stays as it is.
Shape resized(Shape shape, uint64_t cpus, uint64_t memory, uint64_t disk) {
  shape.cpus = cpus > 0 ? narrowed(cpus) : shape.cpus;
  shape.memory = memory > 0 ? memory : shape.memory;
  shape.disk = disk > 0 ? disk : shape.disk;
  return shape;
}

SandboxOptions sandbox_options_of(const hutch_sandbox_options& given) {
  check_flags(given.flags, HUTCH_SANDBOX_EPHEMERAL | HUTCH_SANDBOX_UNPLUGGED);
  const hutch_policy policy = options_of(given.policy);
  SandboxOptions options{.environment = pairs_of(given.environment),
                         .network = settings_of(policy),
                         .replaces_snapshot_network = !text_of(policy.mode).empty(),
                         .name = text_of(given.name),
                         .labels = pairs_of(given.labels),
                         .ephemeral = (given.flags & HUTCH_SANDBOX_EPHEMERAL) != 0};
  options.shape = resized(options.shape, given.cpus, given.memory, given.disk);
  if (!text_of(given.image).empty()) {
    options.shape.image = given.image;
  }
  if (!text_of(given.snapshot_id).empty()) {
    options.snapshot_id = given.snapshot_id;
  }
  if (given.mounts == nullptr && given.mount_count > 0) {
    fail(ErrorCode::kInvalidArgument, "the mounts are NULL, and their count is {}",
         given.mount_count);
  }
  for (const hutch_mount& mount : std::span(given.mounts, given.mount_count)) {
    options.volumes.push_back({text_of(mount.volume_id), text_of(mount.path), mount.read_only});
  }
  if ((given.flags & HUTCH_SANDBOX_UNPLUGGED) != 0) {
    if (given.policy != nullptr) {
      fail(ErrorCode::kInvalidArgument, "a sandbox that is unplugged has no policy");
    }
    options.network.reset();
  }
  return options;
}

hutch_sandbox_info info_of(Arena& arena, const SandboxSummary& summary) {
  std::vector<const char*> labels;
  for (const auto& [key, value] : summary.labels) {
    labels.push_back(arena.text(key + "=" + value));
  }
  labels.push_back(nullptr);
  return {.id = arena.text(summary.id),
          .name = arena.text(summary.name),
          .state = arena.text(std::string(state_name(summary.state))),
          .labels = arena.keep(std::move(labels))->data(),
          .image = arena.text(summary.shape.image),
          .memory = summary.shape.memory,
          .disk = summary.shape.disk,
          .cpus = summary.shape.cpus};
}

hutch_sandbox* give_sandbox(std::shared_ptr<Sandbox> sandbox) {
  return Arena().give(hutch_sandbox{std::move(sandbox)});
}

}  // namespace
}  // namespace hutch::c_api

using namespace hutch::c_api;

hutch_error* hutch_home_sandboxes(hutch_home* home, const char* const* labels,
                                  hutch_sandbox_info*** sandboxes) {
  const auto list = [&] {
    Arena arena;
    std::vector<hutch_sandbox_info*> items;
    for (const hutch::SandboxSummary& summary : home_of(home)->sandboxes(pairs_of(labels))) {
      items.push_back(arena.keep(info_of(arena, summary)));
    }
    *sandboxes = std::move(arena).give_list(std::move(items));
  };
  return attempt(list, sandboxes);
}

hutch_error* hutch_sandbox_create(hutch_home* home, const hutch_sandbox_options* options,
                                  hutch_cancel* cancel, hutch_sandbox** sandbox) {
  const auto create = [&] {
    *sandbox = give_sandbox(hutch::Sandbox::create(
        home_of(home), sandbox_options_of(options_of(options)), token_of(cancel)));
  };
  return attempt(create, sandbox);
}

hutch_error* hutch_sandbox_open(hutch_home* home, const char* id_or_name, hutch_sandbox** sandbox) {
  const auto open = [&] {
    *sandbox = give_sandbox(hutch::Sandbox::open(home_of(home), text_of(id_or_name)));
  };
  return attempt(open, sandbox);
}

hutch_error* hutch_sandbox_describe(hutch_sandbox* sandbox, hutch_sandbox_info** info) {
  const auto describe = [&] {
    hutch::Sandbox& own = sandbox_of(sandbox);
    Arena arena;
    const hutch_sandbox_info described =
        info_of(arena, {own.id(), own.name(), own.labels(), own.status().state, own.shape()});
    *info = std::move(arena).give(described);
  };
  return attempt(describe, info);
}

hutch_error* hutch_sandbox_set_labels(hutch_sandbox* sandbox, const char* const* labels,
                                      hutch_cancel* cancel) {
  return attempt([&] { sandbox_of(sandbox).set_labels(pairs_of(labels), token_of(cancel)); });
}

hutch_error* hutch_sandbox_set_policy(hutch_sandbox* sandbox, const hutch_policy* policy,
                                      hutch_cancel* cancel) {
  const auto replace = [&](hutch::network::Settings& settings) {
    settings = settings_of(options_of(policy));
  };
  return attempt([&] { sandbox_of(sandbox).change_network(replace, token_of(cancel)); });
}

hutch_error* hutch_sandbox_denials(hutch_sandbox* sandbox, hutch_denial*** denials) {
  const auto list = [&] {
    Arena arena;
    std::vector<hutch_denial*> items;
    for (const hutch::network::Denial& denial : sandbox_of(sandbox).network().denials) {
      items.push_back(arena.keep(hutch_denial{.protocol = arena.text(denial.protocol),
                                              .name = arena.text(denial.name),
                                              .address = arena.text(denial.address),
                                              .reason = arena.text(denial.reason),
                                              .count = denial.count,
                                              .port = denial.port}));
    }
    *denials = std::move(arena).give_list(std::move(items));
  };
  return attempt(list, denials);
}

hutch_error* hutch_sandbox_pause(hutch_sandbox* sandbox, hutch_cancel* cancel) {
  return attempt([&] { sandbox_of(sandbox).pause(hutch::PauseMode::kSynced, token_of(cancel)); });
}

hutch_error* hutch_sandbox_wake(hutch_sandbox* sandbox, hutch_cancel* cancel) {
  return attempt([&] { sandbox_of(sandbox).wake(hutch::WakeMode::kResume, token_of(cancel)); });
}

hutch_error* hutch_sandbox_fork(hutch_sandbox* sandbox, uint32_t count, const char* const* labels,
                                hutch_cancel* cancel, hutch_sandbox** copies) {
  const auto fork = [&] {
    std::fill_n(copies, count <= hutch::kMaxForks ? count : 0, nullptr);
    std::ranges::transform(
        sandbox_of(sandbox).fork(count, {.labels = pairs_of(labels)}, token_of(cancel)), copies,
        give_sandbox);
  };
  return attempt(fork, copies);
}

hutch_error* hutch_sandbox_snapshot(hutch_sandbox* sandbox, hutch_cancel* cancel, char** id) {
  return attempt([&] { *id = give_text(sandbox_of(sandbox).snapshot(token_of(cancel))); }, id);
}

hutch_error* hutch_sandbox_roll_back(hutch_sandbox* sandbox, const char* snapshot_id,
                                     hutch_cancel* cancel) {
  return attempt([&] { sandbox_of(sandbox).roll_back(text_of(snapshot_id), token_of(cancel)); });
}

hutch_error* hutch_sandbox_resize(hutch_sandbox* sandbox, uint64_t cpus, uint64_t memory,
                                  uint64_t disk, hutch_cancel* cancel) {
  return attempt([&] {
    hutch::Sandbox& own = sandbox_of(sandbox);
    own.resize(resized(own.shape(), cpus, memory, disk), token_of(cancel));
  });
}

hutch_error* hutch_sandbox_console_log(hutch_sandbox* sandbox, hutch_cancel* cancel,
                                       hutch_bytes** log) {
  const auto read = [&] {
    Arena arena;
    const hutch_bytes bytes = arena.bytes(sandbox_of(sandbox).console_log(token_of(cancel)));
    *log = std::move(arena).give(bytes);
  };
  return attempt(read, log);
}

hutch_error* hutch_sandbox_stop(hutch_sandbox* sandbox) {
  return attempt([&] { sandbox_of(sandbox).stop(); });
}
