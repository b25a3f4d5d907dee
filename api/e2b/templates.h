#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/input.h"
#include "service/fleet/fleet.h"
#include "service/fleet/snapshots.h"

// An E2B template is one of Hutch's images, or the versions of a name in SnapshotTags. Its id is
// its name. An E2B snapshot is a template too.

namespace hutch::api::e2b {

inline constexpr const char* kDefaultTag = "default";

// What a template gives its sandboxes, besides its memory and disk.
struct TemplateSettings {
  std::string user = "user";
  // Empty for the user's home.
  std::string working_folder = {};
  std::map<std::string, std::string> environment = {};
  std::string start_command = {};
  std::string ready_command = {};
  // A hash of all that it was built from. Empty for a snapshot.
  std::string recipe = {};
  // For a snapshot: whether it was taken "without memory", and whether it was given a name.
  bool boots = false;
  bool has_name = true;

  bool is_snapshot() const { return recipe.empty(); }
  std::string text() const;
  static TemplateSettings parse(const std::string& text);
};

// NAME or NAME:TAG, in lower case. In place of a tag there may be a build's id.
struct TemplateName {
  std::string name;
  std::optional<std::string> tag;

  static TemplateName parse(std::string_view text);
};
std::vector<std::string> read_tags(const Input& input);
// `cpuCount` and `memoryMB`.
ShapeRequest read_size(const Input& input);
// For a name that is about to be given.
void refuse_builtin_name(const std::string& name);

// The image that stands for one of E2B's own templates, or for its image on Docker Hub.
std::optional<std::string> image_for_template(std::string_view name);
std::optional<std::string> image_for_reference(std::string_view reference);

// What a sandbox can be made from. It has one of `image` and `snapshot`.
struct Template {
  std::string name;
  std::optional<std::string> image = {};
  std::optional<CatalogEntry> snapshot = {};
  TemplateSettings settings = {};
};

// The tenant's templates.
class Templates {
 public:
  Templates(const Fleet& fleet, Tenant tenant)
      : snapshots_(fleet.snapshots()), tenant_(std::move(tenant)) {}

  // These two throw kNotFound.
  Template find(const TemplateName& name) const;
  SnapshotVersion find_version(const TemplateName& name) const;
  // Of one name, or of all. Newest first.
  std::vector<SnapshotVersion> versions(const std::string& name = "") const;
  CatalogEntry snapshot_of(const SnapshotVersion& version) const;

  // These two need the lock of Builds::lock_name().

  // A version that loses its last tag to the new one is deleted.
  void add(const std::string& id, const std::string& name, std::vector<std::string> tags,
           const std::string& snapshot_id, const TemplateSettings& settings) const;
  // Deletes all the versions or, given a tag, its version. Returns whether there was any.
  bool remove(const TemplateName& name) const;

 private:
  void remove(const SnapshotVersion& version) const;

  Snapshots& snapshots_;
  Tenant tenant_;
};

// A UUID, which the SDKs require.
std::string new_build_id();

}  // namespace hutch::api::e2b
