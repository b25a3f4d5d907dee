#include "api/e2b/builds.h"

#include <algorithm>
#include <ranges>

#include "api/e2b/template_builder.h"
#include "base/fail.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxBuilds = 4096;
constexpr size_t kMaxEndedBuilds = 256;
// Between its registration and its start, a build's files are uploaded.
constexpr std::chrono::hours kLongestWaitForRecipe(2);

}  // namespace

void Builds::add(const std::shared_ptr<Build>& build) {
  using enum BuildLog::Status;
  const std::scoped_lock lock(mutex_);
  List& builds = by_tenant_[build->tenant];
  size_t ended = 0;
  for (std::shared_ptr<Build>& each : std::views::reverse(builds)) {
    const BuildLog::Status status = each->log.status();
    if (status == kWaiting ? each->registered + kLongestWaitForRecipe < Clock::now()
                           : status != kBuilding && ++ended > kMaxEndedBuilds) {
      each.reset();
    }
  }
  std::erase(builds, nullptr);
  if (builds.size() >= kMaxBuilds) {
    fail(ErrorCode::kTooManyRequests, "a tenant can have {} builds of templates at once",
         kMaxBuilds);
  }
  builds.push_back(build);
}

std::shared_ptr<Build> Builds::find(const Tenant& tenant, const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto builds = by_tenant_.find(tenant);
  if (builds == by_tenant_.end()) {
    return nullptr;
  }
  const auto found = std::ranges::find(builds->second, id, &Build::id);
  return found == builds->second.end() ? nullptr : *found;
}

void Builds::start(const std::shared_ptr<Build>& build, Recipe recipe,
                   std::shared_ptr<void> permit) {
  if (!build->log.begin()) {
    fail(ErrorCode::kInvalidArgument, "the build {} has been started already", build->id);
  }
  try {
    threads_.run([this, build, recipe = std::move(recipe), permit = std::move(permit)] {
      run(*build, recipe);
    });
  } catch (const Error& error) {
    build->log.fail(error.what());
    throw;
  }
}

void Builds::run(Build& build, const Recipe& recipe) {
  try {
    const NameLocks::Lock turn(turns_, build.tenant, build.name);
    build_template(fleet_, *this, build, recipe, stop_.get_token());
    build.log.succeed();
  } catch (const std::exception& error) {
    build.log.fail(error.what());
  }
  const std::scoped_lock lock(mutex_);
  ended_.notify_all();
}

bool Builds::wait_for(const Tenant& tenant, const std::string& name, const std::stop_token& stop) {
  const auto is_running = [&](const std::shared_ptr<Build>& build) {
    return build->name == name && build->log.status() == BuildLog::Status::kBuilding;
  };
  std::unique_lock lock(mutex_);
  const List& builds = by_tenant_[tenant];
  if (std::ranges::none_of(builds, is_running)) {
    return false;
  }
  ended_.wait(lock, stop, [&] { return std::ranges::none_of(builds, is_running); });
  return true;
}

}  // namespace hutch::api::e2b
