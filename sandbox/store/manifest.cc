#include "sandbox/store/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/stored_file_json.h"

// A manifest is one line of JSON, and then a line with the hash of the first.

namespace hutch::network {

// nlohmann::json reads an unknown string as the first entry, so the strictest mode comes first.
// NOLINTNEXTLINE(*-avoid-c-arrays)
NLOHMANN_JSON_SERIALIZE_ENUM(Mode, {{Mode::kNone, "none"},
                                    {Mode::kAllowList, "allow-list"},
                                    {Mode::kPublic, "public"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, mode, allow, deny, secrets, secret_scope,
                                   max_connections, bytes_per_second, ca_roots, wireguard)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grants, rules, tunnel)

}  // namespace hutch::network

namespace hutch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, cpus, memory, disk, image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VolumeMount, volume_id, path, read_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AttachedVolume, slot, mount, changed_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SandboxIdentity, name, labels, is_ephemeral)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedMachine, state, memory, volumes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, shape, image, disk, generation, saved_by_itself,
                                   volumes, environment)

namespace {

// A manifest that needs none of the fields of version 2 is written as version 1.
constexpr int kVersion = 2;

Manifest parse(std::string_view text, const std::string& origin) {
  // nlohmann::json would cast a float to an integer, which is undefined if the value is out of
  // range.
  const auto refuse_floats = [&](int /*depth*/, auto /*event*/, const nlohmann::json& value) {
    if (value.is_number_float()) {
      fail(ErrorCode::kSnapshotDamaged, "the manifest {} is damaged: {} is not a whole number",
           origin, value.dump());
    }
    return true;
  };
  const auto json = nlohmann::json::parse(text, refuse_floats);
  const int version = json.at("version");
  if (version < 1 || version > kVersion) {
    fail(ErrorCode::kUnsupported, "{} has format {}, and this Hutch reads format {}; upgrade Hutch",
         origin, version, kVersion);
  }
  auto manifest = json.get<Manifest>();
  manifest.image_layers = json.value("image_layers", std::vector<StoredFile>());
  manifest.user = json.value("user", "");
  manifest.runs_entrypoint = json.value("entrypoint", false);
  manifest.scope = json.value("scope", "");
  manifest.cpu_class = json.value("cpu_class", "");
  manifest.records_network = json.value("has_settings", false);
  manifest.identity = json.value("identity", SandboxIdentity());
  if (json.contains("machine")) {
    const nlohmann::json& machine = json.at("machine");
    manifest.machine = machine.get<SavedMachine>();
    if (machine.contains("working_set")) {
      manifest.machine->working_set = machine.at("working_set").get<StoredFile>();
    }
    if (machine.contains("own_working_set")) {
      manifest.machine->own_working_set = machine.at("own_working_set").get<StoredFile>();
    }
  }
  if (json.contains("network")) {
    manifest.network = json.at("network").get<network::Settings>();
    manifest.network->granted = json.at("network").value("granted", network::Grants());
  }
  return manifest;
}

}  // namespace

std::vector<StoredFile*> Manifest::files() {
  std::vector<StoredFile*> all{&image};
  for (StoredFile& layer : image_layers) {
    all.push_back(&layer);
  }
  for (StoredFile& layer : disk) {
    all.push_back(&layer);
  }
  if (machine) {
    all.push_back(&machine->state);
    for (StoredFile& layer : machine->memory) {
      all.push_back(&layer);
    }
    if (machine->working_set) {
      all.push_back(&*machine->working_set);
    }
    if (machine->own_working_set) {
      all.push_back(&*machine->own_working_set);
    }
  }
  return all;
}

uint64_t Manifest::image_bytes() const {
  uint64_t total = image.size;
  for (const StoredFile& layer : image_layers) {
    total += layer.size;
  }
  return total;
}

void Manifest::mark_layers_inherited() {
  const auto mark = [](StoredFile& layer) { layer.inherited = !layer.shared; };
  std::ranges::for_each(disk, mark);
  if (machine) {
    std::ranges::for_each(machine->memory, mark);
  }
}

uint64_t Manifest::own_bytes() const {
  Manifest copy = *this;
  uint64_t total = 0;
  for (const StoredFile* file : copy.files()) {
    total += file->shared ? 0 : file->size;
  }
  return total;
}

Manifest Manifest::layers_only() const {
  return {.shape = shape,
          .image = image,
          .image_layers = image_layers,
          .disk = disk,
          .machine = machine,
          .cpu_class = cpu_class};
}

Manifest parse_manifest(std::string_view contents, const std::string& origin) {
  const std::vector<std::string_view> lines = split(contents, '\n');
  if (lines.size() != 2 || hash_of(lines[0]) != lines[1]) {
    fail(ErrorCode::kSnapshotDamaged, "the manifest {} is damaged: its checksum is wrong", origin);
  }
  try {
    return parse(lines[0], origin);
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorCode::kSnapshotDamaged, "the manifest {} is damaged: {}", origin, error.what());
  }
}

std::string format_manifest(const Manifest& manifest) {
  nlohmann::json json = manifest;
  json["version"] = 1;
  if (manifest.has_catalog_image() || !manifest.user.empty() || manifest.runs_entrypoint) {
    json["version"] = kVersion;
    json["image_layers"] = manifest.image_layers;
    json["user"] = manifest.user;
    json["entrypoint"] = manifest.runs_entrypoint;
  }
  if (manifest.machine) {
    json["machine"] = *manifest.machine;
    if (manifest.machine->working_set) {
      json["machine"]["working_set"] = *manifest.machine->working_set;
    }
    if (manifest.machine->own_working_set) {
      json["machine"]["own_working_set"] = *manifest.machine->own_working_set;
    }
  }
  if (!manifest.scope.empty()) {
    json["scope"] = manifest.scope;
  }
  if (!manifest.cpu_class.empty()) {
    json["cpu_class"] = manifest.cpu_class;
  }
  if (manifest.identity != SandboxIdentity()) {
    json["identity"] = manifest.identity;
  }
  if (manifest.records_network) {
    json["has_settings"] = true;
  }
  if (manifest.network) {
    json["network"] = *manifest.network;
    if (manifest.network->granted != network::Grants()) {
      json["network"]["granted"] = manifest.network->granted;
    }
  }
  try {
    const std::string line = json.dump();
    return fmt::format("{}\n{}\n", line, hash_of(line));
  } catch (const nlohmann::json::type_error&) {
    fail(ErrorCode::kInvalidArgument,
         "a sandbox's environment, user, mount paths and CA roots must be UTF-8");
  }
}

Manifest read_manifest(const Path& path) {
  return parse_manifest(read_file(path), path);
}

void write_manifest(const Path& path, const Manifest& manifest, Durability durability) {
  replace_file(path, format_manifest(manifest), durability);
}

}  // namespace hutch
