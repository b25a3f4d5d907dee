#include "cli/progress.h"

#include <set>

#include "base/format.h"
#include "base/size.h"
#include "base/ticker.h"
#include "cli/image_pull.h"
#include "cli/output.h"

namespace hutch::cli {
namespace {

using client::Json;

constexpr std::chrono::seconds kInterval(1);

class ProgressPrinter {
 public:
  explicit ProgressPrinter(client::Client& service) : service_(service) {}
  ~ProgressPrinter() { ending_.request_stop(); }

 private:
  void print_new_steps() {
    const Json info = service_.request("GET", {{"v1", "info"}}, {}, ending_.get_token());
    for (const Json& entry : info["preparing"].items()) {
      const std::string line = fmt::format(
          "preparing {} for {} vCPU and {}, once: {}", entry["image"].text(),
          entry["cpus"].integer(), format_size(entry["memory"].integer()), entry["step"].text());
      if (printed_.insert(line).second) {
        warn(line);
      }
    }
  }

  client::Client& service_;
  std::set<std::string> printed_;
  std::stop_source ending_;
  Ticker ticker_{kInterval, [this] { print_new_steps(); }};
};

}  // namespace

// The service would pull the image by itself, but without this user's logins, and in silence.
Json create_with_progress(client::Client& service, Json options) {
  const ProgressPrinter printer(service);
  const Json image = options["image"];
  if (!image.is_null()) {
    options.set("pull", false);
  }
  try {
    return service.request("POST", {{"v1", "sandboxes"}}, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kImageNotFound || image.is_null()) {
      throw;
    }
  }
  pull_with_progress(service, Json::Object{{"reference", image}, {"ifMissing", true}});
  return service.request("POST", {{"v1", "sandboxes"}}, options);
}

}  // namespace hutch::cli
