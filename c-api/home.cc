// The calls on a home's snapshots, volumes and secrets.

#include "base/fail.h"
#include "c-api/arguments.h"

using namespace hutch::c_api;

hutch_error* hutch_home_open(const hutch_home_options* options, hutch_home** home) {
  const auto open = [&] {
    const hutch_home_options given = options_of(options);
    check_flags(given.flags, HUTCH_HOME_DETACHED | HUTCH_HOME_UNCONFINED);
    if (given.cpu_level == 1 || given.cpu_level > 4) {
      hutch::fail(hutch::ErrorCode::kInvalidArgument, "cpu_level is 0, 2, 3 or 4, not {}",
                  given.cpu_level);
    }
    hutch::HomeOptions converted{
        .path = text_of(given.path).empty() ? hutch::default_home_path() : given.path,
        .monitor_lifetime = (given.flags & HUTCH_HOME_DETACHED) != 0
                                ? hutch::MonitorLifetime::kDetached
                                : hutch::MonitorLifetime::kTiedToSupervisor,
        .cgroup = text_of(given.cgroup),
        .unconfined = (given.flags & HUTCH_HOME_UNCONFINED) != 0,
        .cpu_level = static_cast<uint8_t>(given.cpu_level)};
    if (given.log != nullptr) {
      converted.log = hutch::Log([given](std::string_view line) {
        given.log(given.log_context, std::string(line).c_str());
      });
    }
    *home = Arena().give(hutch_home{std::make_shared<hutch::Home>(std::move(converted))});
  };
  return attempt(open, home);
}

hutch_error* hutch_home_snapshots(hutch_home* home, char*** ids) {
  return attempt([&] { *ids = give_texts(home_of(home)->snapshot_ids()); }, ids);
}

hutch_error* hutch_snapshot_remove(hutch_home* home, const char* id) {
  return attempt([&] { home_of(home)->remove_snapshot(text_of(id)); });
}

hutch_error* hutch_volume_create(hutch_home* home, uint64_t size, char** id) {
  return attempt([&] { *id = give_text(home_of(home)->create_volume(size)); }, id);
}

hutch_error* hutch_home_volumes(hutch_home* home, char*** ids) {
  return attempt([&] { *ids = give_texts(home_of(home)->volume_ids()); }, ids);
}

hutch_error* hutch_volume_grow(hutch_home* home, const char* id, uint64_t size) {
  return attempt([&] { home_of(home)->grow_volume(text_of(id), size); });
}

hutch_error* hutch_volume_remove(hutch_home* home, const char* id) {
  return attempt([&] { home_of(home)->remove_volume(text_of(id)); });
}

hutch_error* hutch_secret_set(hutch_home* home, const char* scope, const char* key,
                              const char* value, const char* const* hosts) {
  return attempt([&] {
    home_of(home)->secrets().set(text_of(scope), text_of(key), text_of(value), texts_of(hosts));
  });
}

hutch_error* hutch_home_secrets(hutch_home* home, const char* scope, char*** keys) {
  const auto list = [&] {
    std::vector<std::string> found;
    for (const hutch::network::SecretInfo& secret : home_of(home)->secrets().list(text_of(scope))) {
      found.push_back(secret.key);
    }
    *keys = give_texts(found);
  };
  return attempt(list, keys);
}

hutch_error* hutch_secret_remove(hutch_home* home, const char* scope, const char* key) {
  return attempt([&] { home_of(home)->secrets().remove(text_of(scope), text_of(key)); });
}
