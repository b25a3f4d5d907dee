#include "api/e2b/recipe.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxSteps = 1000;

// In the order of Step::Type.
const FieldNames& step_names() {
  static const FieldNames kNames{"RUN", "COPY", "ENV", "WORKDIR", "USER"};
  return kNames;
}

Step read_step(const Input& input) {
  input.required_text("type");
  const auto name = std::ranges::find(step_names(), input.choice("type", step_names()));
  Step step{.type = static_cast<Step::Type>(name - step_names().begin()),
            .arguments = input.texts("args"),
            .files_hash = input.text("filesHash").value_or(""),
            .is_forced = input.flag("force").value_or(false)};
  const bool is_copy = step.type == Step::Type::kCopy;
  if (step.argument(0).empty() || (is_copy && step.argument(1).empty()) ||
      (step.type == Step::Type::kEnv && step.arguments.size() % 2 != 0)) {
    input.refuse("args", fmt::format("lacks an argument for {}", *name));
  }
  if (is_copy) {
    input.required_text("filesHash");
  }
  return step;
}

oci::RegistryAccess read_login(const Input& registry) {
  const std::string type = registry.required_text("type");
  if (type == "gcp") {
    return {"_json_key", registry.required_text("serviceAccountJson")};
  }
  if (type != "registry") {
    registry.refuse("type", "must be registry or gcp. For AWS, give the user AWS and its password");
  }
  return {registry.required_text("username"), registry.required_text("password")};
}

}  // namespace

std::string Step::text() const {
  return fmt::format("{} {}", step_names().at(static_cast<size_t>(type)),
                     trim(join(arguments, " ")));
}

Recipe read_recipe(const Input& input) {
  Recipe recipe{.from_image = input.text("fromImage").value_or(""),
                .from_template = input.text("fromTemplate").value_or(""),
                .is_forced = input.flag("force").value_or(false),
                .start_command = input.text("startCmd").value_or(""),
                .ready_command = input.text("readyCmd").value_or("")};
  if (recipe.from_image.empty() == recipe.from_template.empty()) {
    input.refuse("fromImage", "or 'fromTemplate' is required, but not both");
  }
  if (const std::optional<Input> registry = input.object("fromImageRegistry", any_fields())) {
    recipe.login = read_login(*registry);
  }
  const std::vector<Input> steps = input.objects("steps", any_fields());
  if (steps.size() > kMaxSteps) {
    input.refuse("steps", fmt::format("can have at most {} steps", kMaxSteps));
  }
  std::ranges::transform(steps, std::back_inserter(recipe.steps), read_step);
  return recipe;
}

std::string folder_before_wildcard(std::string_view pattern) {
  const size_t wildcard = pattern.find_first_of("*?[{");
  if (wildcard == pattern.npos) {
    return std::string(pattern);
  }
  const size_t slash = pattern.rfind('/', wildcard);
  return slash == pattern.npos ? "." : std::string(pattern.substr(0, slash));
}

}  // namespace hutch::api::e2b
