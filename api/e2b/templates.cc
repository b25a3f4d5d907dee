#include "api/e2b/templates.h"

#include <algorithm>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "sandbox/image_name.h"
#include "sandbox/labels.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxTags = 64;

std::string checked_word(std::string_view what, std::string_view text) {
  std::string word = to_lower(trim(text));
  if (word.empty() || word.size() > kMaxNameSize ||
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") != word.npos) {
    fail(ErrorCode::kInvalidArgument,
         "{} cannot be {}: use up to {} letters, digits, '.', '_', '-' and '/'", quote_name(text),
         what, kMaxNameSize);
  }
  return word;
}

bool is_tagged(const SnapshotVersion& version, const std::string& tag) {
  return version.id == tag || std::ranges::count(version.tags, tag) > 0;
}

}  // namespace

std::string TemplateSettings::text() const {
  return Json(Json::Object{{"user", user},
                           {"workdir", working_folder},
                           {"env", environment},
                           {"start", start_command},
                           {"ready", ready_command},
                           {"recipe", recipe},
                           {"boots", boots},
                           {"hasName", has_name}})
      .dump();
}

TemplateSettings TemplateSettings::parse(const std::string& text) {
  const Json stored = Json::parse(text);
  return {.user = stored["user"].text(),
          .working_folder = stored["workdir"].text(),
          .environment = Input(stored, any_fields()).text_map("env"),
          .start_command = stored["start"].text(),
          .ready_command = stored["ready"].text(),
          .recipe = stored["recipe"].text(),
          .boots = stored["boots"].flag(),
          .has_name = stored["hasName"].flag()};
}

TemplateName TemplateName::parse(std::string_view text) {
  const size_t colon = text.find(':');
  return {checked_word("a template's name", text.substr(0, colon)),
          colon == text.npos ? std::nullopt
                             : std::optional(checked_word("a tag", text.substr(colon + 1)))};
}

std::vector<std::string> read_tags(const Input& input) {
  std::vector<std::string> tags = input.texts("tags");
  if (tags.size() > kMaxTags) {
    input.refuse("tags", fmt::format("can have at most {} tags", kMaxTags));
  }
  std::ranges::transform(tags, tags.begin(), std::bind_front(checked_word, "a tag"));
  return tags;
}

ShapeRequest read_size(const Input& input) {
  const auto mebibytes = input.integer("memoryMB", kMinMemory / kMiB, kMaxMemory / kMiB);
  return {.cpus = input.integer("cpuCount", 1, kMaxCpus),
          .memory = mebibytes ? std::optional(*mebibytes * kMiB) : std::nullopt};
}

void refuse_builtin_name(const std::string& name) {
  if (image_for_template(name)) {
    fail(ErrorCode::kPermissionDenied, "the template '{}' is Hutch's own: choose another name",
         name);
  }
}

std::optional<std::string> image_for_template(std::string_view name) {
  if (name == "base") {
    return "default";
  }
  return name == "code-interpreter-v1" ? std::optional("interpreter") : std::nullopt;
}

std::optional<std::string> image_for_reference(std::string_view reference) {
  const std::string key = image_key(reference);
  if (key == "default" || key == image_key("e2bdev/base")) {
    return "default";
  }
  return key == image_key("e2bdev/code-interpreter") ? std::optional("interpreter") : std::nullopt;
}

Template Templates::find(const TemplateName& name) const {
  if (std::optional<std::string> image = image_for_template(name.name);
      image && name.tag.value_or(kDefaultTag) == kDefaultTag) {
    return {.name = name.name, .image = std::move(image)};
  }
  const SnapshotVersion version = find_version(name);
  return {.name = name.name,
          .snapshot = snapshot_of(version),
          .settings = TemplateSettings::parse(version.settings)};
}

SnapshotVersion Templates::find_version(const TemplateName& name) const {
  const std::string tag = name.tag.value_or(kDefaultTag);
  const std::vector<SnapshotVersion> all = versions(name.name);
  for (const SnapshotVersion& version : all) {
    if (is_tagged(version, tag)) {
      return version;
    }
  }
  if (all.empty()) {
    fail(
        ErrorCode::kNotFound,
        "template '{}' not found: Hutch has 'base', 'code-interpreter-v1' and those that you build",
        name.name);
  }
  fail(ErrorCode::kNotFound, "tag '{}' does not exist for template '{}'", tag, name.name);
}

std::vector<SnapshotVersion> Templates::versions(const std::string& name) const {
  return snapshots_.tags().list(tenant_, name);
}

CatalogEntry Templates::snapshot_of(const SnapshotVersion& version) const {
  return snapshots_.find(tenant_, version.snapshot_id).entry;
}

void Templates::add(const std::string& id, const std::string& name, std::vector<std::string> tags,
                    const std::string& snapshot_id, const TemplateSettings& settings) const {
  const std::vector<SnapshotVersion> earlier = versions(name);
  std::ranges::sort(tags);
  snapshots_.tags().add(
      {id, tenant_, name, snapshot_id, settings.text(), std::chrono::system_clock::now(), tags});
  for (const SnapshotVersion& version : earlier) {
    if (!version.tags.empty() && std::ranges::includes(tags, version.tags)) {
      remove(version);
    }
  }
}

bool Templates::remove(const TemplateName& name) const {
  bool was_there = false;
  for (const SnapshotVersion& version : versions(name.name)) {
    if (!name.tag || is_tagged(version, *name.tag)) {
      remove(version);
      was_there = true;
    }
  }
  return was_there;
}

void Templates::remove(const SnapshotVersion& version) const {
  if (std::ranges::count(versions(version.name), version.snapshot_id,
                         &SnapshotVersion::snapshot_id) > 1) {
    snapshots_.tags().erase(version);
  } else {
    snapshots_.remove(tenant_, version.snapshot_id);
  }
}

std::string new_build_id() {
  return fmt::format("{}-{}-4{}-8{}-{}", random_id(4), random_id(2), random_id(2).substr(1),
                     random_id(2).substr(1), random_id(6));
}

}  // namespace hutch::api::e2b
