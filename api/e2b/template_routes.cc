#include <algorithm>
#include <map>

#include "api/e2b/call.h"
#include "api/e2b/front_end.h"
#include "api/e2b/routes.h"
#include "api/e2b/templates.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timestamp.h"

// Templates that have been built, their tags, and snapshots.

namespace hutch::api::e2b {
namespace {

using Versions = std::vector<SnapshotVersion>;

Templates templates_of(const Call& call) {
  return {call.fleet(), call.tenant()};
}

Versions versions_in_path(const Call& call) {
  const std::string name = TemplateName::parse(call.parameter("template")).name;
  Versions versions = templates_of(call).versions(name);
  if (versions.empty()) {
    fail(ErrorCode::kNotFound, "template '{}' not found", name);
  }
  return versions;
}

void reply_page(Call& call, const Json::Array& all) {
  const Input query = call.any_query();
  const auto size = std::ssize(all);
  const int64_t first = std::min(query.integer("nextToken", 0, INT32_MAX).value_or(0), size);
  const int64_t end = std::min(first + query.integer("limit", 1, kMaxPageSize).value_or(100), size);
  call.reply(Json::Array(all.begin() + first, all.begin() + end), 200,
             end < size ? http::Headers{{"X-Next-Token", std::to_string(end)}} : http::Headers());
}

Json build_json(const Call& call, const SnapshotVersion& version) {
  const Shape shape = templates_of(call).snapshot_of(version).shape.value_or(Shape());
  const std::string time = format_time(version.created);
  return Json::Object{{"buildID", version.id},
                      {"status", "ready"},
                      {"createdAt", time},
                      {"updatedAt", time},
                      {"finishedAt", time},
                      {"cpuCount", shape.cpus},
                      {"memoryMB", shape.memory / kMiB},
                      {"diskSizeMB", shape.disk / kMiB},
                      {"envdVersion", kEnvdVersion},
                      {"tags", version.tags}};
}

// Hutch does not count a template's sandboxes, and the SDKs require the two fields that would.
Json template_json(const Call& call, const Versions& versions) {
  const std::string& name = versions.front().name;
  Json json = Json::Object{{"templateID", name},
                           {"names", Json::Array{name}},
                           {"public", false},
                           {"createdAt", format_time(versions.back().created)},
                           {"updatedAt", format_time(versions.front().created)},
                           {"createdBy", nullptr},
                           {"lastSpawnedAt", nullptr},
                           {"spawnCount", 0},
                           {"buildCount", versions.size()},
                           {"isDefault", false},
                           {"buildStatus", "ready"}};
  for (const SnapshotVersion& version : versions) {
    if (std::ranges::count(version.tags, kDefaultTag) > 0) {
      json.set("defaultBuild", build_json(call, version));
    }
  }
  return json;
}

void list_templates(Call& call) {
  std::map<std::string, Versions> by_name;
  for (const SnapshotVersion& version : templates_of(call).versions()) {
    if (!TemplateSettings::parse(version.settings).is_snapshot()) {
      by_name[version.name].push_back(version);
    }
  }
  Json::Array templates;
  for (const auto& [name, versions] : by_name) {
    // A list has the newest build's fields in the template itself.
    Json listed = template_json(call, versions);
    const Json build = build_json(call, versions.front());
    for (const char* field : {"buildID", "cpuCount", "memoryMB", "diskSizeMB", "envdVersion"}) {
      listed.set(field, build[field]);
    }
    listed.set("aliases", Json::Array{name});
    templates.push_back(std::move(listed));
  }
  reply_page(call, templates);
}

void get_template(Call& call) {
  call.reply(template_json(call, versions_in_path(call)));
}

void list_builds(Call& call) {
  const Input query = call.any_query();
  const std::string tags = query.text("tags").value_or("");
  const std::vector<std::string_view> wanted = split(tags, ',');
  const bool wants_ready = query.text("statuses").value_or("ready").find("ready") != tags.npos;
  Json::Array builds;
  for (const SnapshotVersion& version : versions_in_path(call)) {
    if (wants_ready &&
        (wanted.empty() || std::ranges::find_first_of(wanted, version.tags) != wanted.end())) {
      builds.push_back(build_json(call, version));
    }
  }
  reply_page(call, builds);
}

void find_alias(Call& call) {
  const TemplateName name = TemplateName::parse(call.parameter("template"));
  const bool is_builtin = image_for_template(name.name).has_value();
  if (name.tag) {
    templates_of(call).find(name);
  } else if (!is_builtin) {
    versions_in_path(call);
  }
  call.reply(Json::Object{{"templateID", name.name}, {"public", is_builtin}});
}

void delete_template(Call& call) {
  const TemplateName name = TemplateName::parse(call.parameter("template"));
  refuse_builtin_name(name.name);
  const NameLocks::Lock lock = call.front_end().builds().lock_name(call.tenant(), name.name);
  if (!templates_of(call).remove(name)) {
    fail(ErrorCode::kNotFound, "template '{}' not found", name.name);
  }
  call.reply_empty();
}

void list_tags(Call& call) {
  Json::Array tags;
  for (const SnapshotVersion& version : versions_in_path(call)) {
    for (const std::string& tag : version.tags) {
      tags.emplace_back(Json::Object{
          {"tag", tag}, {"buildID", version.id}, {"createdAt", format_time(version.created)}});
    }
  }
  call.reply(tags);
}

void assign_tags(Call& call) {
  const Input input = call.any_body();
  const TemplateName target = TemplateName::parse(input.required_text("target"));
  const std::vector<std::string> tags = read_tags(input);
  const NameLocks::Lock lock = call.front_end().builds().lock_name(call.tenant(), target.name);
  const SnapshotVersion version = templates_of(call).find_version(target);
  call.fleet().snapshots().tags().tag(version, tags);
  call.reply(Json::Object{{"buildID", version.id}, {"tags", tags}}, 201);
}

void remove_tags(Call& call) {
  const Input input = call.any_body();
  const std::string name = TemplateName::parse(input.required_text("name")).name;
  const std::vector<std::string> tags = read_tags(input);
  if (templates_of(call).versions(name).empty()) {
    fail(ErrorCode::kNotFound, "template '{}' not found", name);
  }
  call.fleet().snapshots().tags().untag(call.tenant(), name, tags);
  call.reply_empty();
}

Json snapshot_json(const std::string& name, const std::string& tag, bool has_name) {
  const std::string id = fmt::format("{}:{}", name, tag);
  return Json::Object{{"snapshotID", id}, {"names", has_name ? Json::Array{id} : Json::Array()}};
}

void create_snapshot(Call& call) {
  const Input input = call.any_body();
  const SandboxView view = call.find_sandbox();
  const std::string given = input.text("name").value_or("");
  const TemplateName name = TemplateName::parse(given.empty() ? random_id(10) : given);
  const std::string tag = name.tag.value_or(kDefaultTag);
  refuse_builtin_name(name.name);
  const TemplateSettings settings{.user = view.user(),
                                  .working_folder = view.label(kFolderLabel),
                                  .environment = call.sandbox().environment(),
                                  .boots = input.flag("memory") == false,
                                  .has_name = !given.empty()};
  const std::string id = call.fleet().snapshots().create(call.managed(), std::nullopt).entry.id;
  const NameLocks::Lock lock = call.front_end().builds().lock_name(call.tenant(), name.name);
  templates_of(call).add(new_build_id(), name.name, {tag}, id, settings);
  call.reply(snapshot_json(name.name, tag, settings.has_name), 201);
}

void list_snapshots(Call& call) {
  const Input query = call.any_query();
  const std::optional<std::string> sandbox_id = query.text("sandboxID");
  const TemplateName wanted =
      query.has("name") ? TemplateName::parse(query.required_text("name")) : TemplateName();
  const Templates templates = templates_of(call);
  Json::Array snapshots;
  for (const SnapshotVersion& version : templates.versions(wanted.name)) {
    const TemplateSettings settings = TemplateSettings::parse(version.settings);
    if (settings.is_snapshot() &&
        (!wanted.tag || std::ranges::count(version.tags, wanted.tag) > 0) &&
        (!sandbox_id || templates.snapshot_of(version).sandbox_id == sandbox_id)) {
      const std::string tag = version.tags.empty() ? version.id : version.tags.front();
      snapshots.push_back(snapshot_json(version.name, wanted.tag.value_or(tag), settings.has_name));
    }
  }
  reply_page(call, snapshots);
}

}  // namespace

Routes template_routes() {
  return {
      {"GET", "/v2/templates", list_templates},
      {"GET", "/v2/templates/{template}", get_template},
      {"GET", "/templates/aliases/{template}", find_alias},
      {"POST", "/templates/tags", assign_tags},
      {"DELETE", "/templates/tags", remove_tags},
      {"GET", "/templates/{template}/builds", list_builds},
      {"GET", "/templates/{template}/tags", list_tags},
      {"DELETE", "/templates/{template}", delete_template},
      {"POST", "/sandboxes/{id}/snapshots", create_snapshot},
      {"GET", "/snapshots", list_snapshots},
  };
}

}  // namespace hutch::api::e2b
