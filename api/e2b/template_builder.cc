#include "api/e2b/template_builder.h"

#include <algorithm>
#include <ranges>

#include "api/e2b/template_guest.h"
#include "api/e2b/uploads.h"
#include "base/codec.h"
#include "base/fail.h"
#include "base/text.h"
#include "sandbox/image_name.h"
#include "sandbox/images.h"
#include "sandbox/store/hash.h"
#include "service/fleet/builder.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxCachedSteps = 64;
// No lease ends while the sandbox is in use, so this only ends one whose service was killed.
constexpr std::chrono::seconds kBuildLease(60);

bool changes_files(const Step& step) {
  return step.type == Step::Type::kRun || step.type == Step::Type::kCopy;
}

std::string step_cache_prefix() {
  return fmt::format("{}step-", kCachePrefix);
}

class TemplateBuilder {
 public:
  TemplateBuilder(Fleet& fleet, Build& build, const Recipe& recipe, std::stop_token stop)
      : fleet_(fleet), build_(build), recipe_(recipe), stop_(std::move(stop)) {
    find_base();
    for (const Step& step : recipe.steps) {
      hashes_.push_back(
          sha256_of(encode(hashes_.back(), step.type, step.arguments, step.files_hash)));
    }
  }
  TemplateBuilder(const TemplateBuilder&) = delete;
  TemplateBuilder& operator=(const TemplateBuilder&) = delete;

  ~TemplateBuilder() {
    try {
      if (managed_) {
        managed_->stop();
      }
    } catch (const Error& error) {
      build_.log.add(error.what());
    }
  }

  std::string recipe_hash() const {
    return sha256_of(encode(hashes_.back(), recipe_.start_command, recipe_.ready_command));
  }

  // How many of `hashes_` the cache may serve.
  size_t unforced_count() const {
    const auto forced = std::ranges::find_if(recipe_.steps, &Step::is_forced);
    return recipe_.is_forced ? 0 : 1 + (forced - recipe_.steps.begin());
  }
  bool is_forced() const { return unforced_count() < hashes_.size(); }

  // Returns the snapshot's id.
  std::pair<std::string, TemplateSettings> run() {
    const size_t cached = start_sandbox();
    const ManagedSandbox::Use use(*managed_);
    TemplateGuest guest(managed_->sandbox(), base_.settings,
                        std::bind_front(&BuildLog::add, &build_.log), stop_);
    if (cached == 0 && needs_provisioning_) {
      is_cacheable_ = guest.provision();
      save_step(0);
    }
    for (size_t number = 1; number < hashes_.size(); ++number) {
      do_step(guest, number, number < cached);
    }
    build_.log.enter_step("finalize");
    guest.open_folders();
    guest.start();
    TemplateSettings settings = guest.settings();
    settings.recipe = is_cacheable_ ? recipe_hash() : build_.id;
    return {fleet_.snapshots().create(*managed_, std::nullopt).entry.id, settings};
  }

 private:
  void find_base() {
    if (recipe_.from_image.empty()) {
      base_ = Templates(fleet_, build_.tenant).find(TemplateName::parse(recipe_.from_template));
    } else {
      base_.image = image_for_reference(recipe_.from_image);
      needs_provisioning_ = !base_.image;
      base_.image = base_.image.value_or(recipe_.from_image);
    }
    TemplateSettings& settings = base_.settings;
    settings.boots = false;
    settings.has_name = true;
    if (!recipe_.start_command.empty() || !recipe_.ready_command.empty()) {
      settings.start_command = recipe_.start_command;
      settings.ready_command = recipe_.ready_command;
    }
    const Shape shape = build_.shape.over(Shape());
    const std::string identity = base_.snapshot ? base_.snapshot->id : pull(base_.image.value());
    hashes_ = {sha256_of(encode(identity, shape.cpus, shape.memory, shape.disk))};
  }

  // Returns what tells this image from another of its name.
  std::string pull(const std::string& image) const {
    const std::string scope = image_scope_of(build_.tenant);
    const auto find = [&] {
      return find_image_record(fleet_.home(), scope, image, RecordDetail::kBrief);
    };
    const std::optional<ImageRecord> present = find();
    oci::PullRequest request{
        .reference = image,
        .only_if_missing = !recipe_.is_forced || !present || present->origin != "pulled"};
    if (recipe_.login) {
      request.registries[parse_reference(image).registry] = *recipe_.login;
    }
    const auto print = [&](std::string_view text) {
      for (const std::string_view line : split(text, '\n')) {
        build_.log.add(line);
      }
    };
    fleet_.images().pull(build_.tenant, std::move(request), {.log = print}, stop_);
    const std::optional<ImageRecord> record = find();
    return record ? record->image.name : image;
  }

  // Returns how many of `hashes_` the sandbox has from the cache.
  size_t start_sandbox() {
    CreateRequest request{.replaces_snapshot_network = true,
                          .labels = {{"hutch.build", build_.name}},
                          .lease = kBuildLease};
    request.policy.idle_pause = {};
    for (size_t count = unforced_count(); count > 0; --count) {
      request.snapshot = step_cache_prefix() + hashes_[count - 1];
      try {
        managed_ = fleet_.create(build_.tenant, request, stop_);
        return count;
      } catch (const Error& error) {
        if (!is_unusable_cache(error)) {
          throw;
        }
      }
    }
    const Shape shape = build_.shape.over(Shape());
    request.shape = {shape.cpus, shape.memory, base_.image ? build_.shape.disk : std::nullopt,
                     base_.image};
    request.snapshot = base_.snapshot ? std::optional(base_.snapshot->id) : std::nullopt;
    // The base's own start command must not be running.
    request.cold_boot = base_.snapshot.has_value();
    managed_ = fleet_.create(build_.tenant, request, stop_);
    return 0;
  }

  void do_step(TemplateGuest& guest, size_t number, bool is_cached) {
    const Step& step = recipe_.steps[number - 1];
    build_.log.enter_step(std::to_string(number));
    build_.log.add(fmt::format("{}[{}/{}] {}", is_cached ? "CACHED " : "", number,
                               recipe_.steps.size(), step.text().substr(0, 8 * kKiB)));
    if (!changes_files(step)) {
      guest.set(step);
    } else if (!is_cached) {
      if (step.type == Step::Type::kRun) {
        guest.run(step.argument(0), step.argument(1));
      } else {
        const Uploads uploads(fleet_, build_.tenant);
        guest.copy(step, uploads.open(Uploads::name_of(step.files_hash)).get());
      }
      save_step(number);
    }
  }

  // Failing to save a step fails no build.
  void save_step(size_t number) const try {
    if (!is_cacheable_) {
      return;
    }
    const std::string name = step_cache_prefix() + hashes_[number];
    const std::vector<SnapshotInfo> snapshots = fleet_.snapshots().list(build_.tenant);
    size_t kept = 1;
    for (const auto& [entry, size] : std::views::reverse(snapshots)) {
      if (entry.tenant == build_.tenant &&
          entry.name.value_or("").starts_with(step_cache_prefix()) &&
          (entry.name == name || ++kept > kMaxCachedSteps)) {
        fleet_.snapshots().remove(build_.tenant, entry.id);
      }
    }
    fleet_.snapshots().create(*managed_, name);
  } catch (const Error& error) {
    build_.log.add(fmt::format("This step is not cached: {}", error.what()));
  }

  Fleet& fleet_;
  Build& build_;
  const Recipe& recipe_;
  const std::stop_token stop_;
  Template base_;
  bool needs_provisioning_ = false;
  bool is_cacheable_ = true;
  // Of all that leads to the base, and then to the end of each step.
  std::vector<std::string> hashes_;
  std::shared_ptr<ManagedSandbox> managed_;
};

}  // namespace

void build_template(Fleet& fleet, Builds& builds, Build& build, const Recipe& recipe,
                    const std::stop_token& stop) {
  const Templates templates(fleet, build.tenant);
  TemplateBuilder builder(fleet, build, recipe, stop);
  if (!builder.is_forced()) {
    const NameLocks::Lock lock = builds.lock_name(build.tenant, build.name);
    for (const SnapshotVersion& version : templates.versions(build.name)) {
      if (const auto settings = TemplateSettings::parse(version.settings);
          settings.recipe == builder.recipe_hash()) {
        build.log.add("CACHED The template was built from this recipe before.");
        templates.add(build.id, build.name, build.tags, version.snapshot_id, settings);
        return;
      }
    }
  }
  const auto [snapshot_id, settings] = builder.run();
  const NameLocks::Lock lock = builds.lock_name(build.tenant, build.name);
  templates.add(build.id, build.name, build.tags, snapshot_id, settings);
}

}  // namespace hutch::api::e2b
