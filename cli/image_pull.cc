#include "cli/image_pull.h"

#include <unistd.h>

#include <cstdio>
#include "base/format.h"
#include "base/size.h"
#include "client/event_stream.h"
#include "sandbox/image_name.h"
#include "service/oci/registry_access.h"

namespace hutch::cli {
namespace {

using client::Json;

// On a terminal, one line that is written over. Elsewhere, a line for each tenth.
class FetchMeter {
 public:
  ~FetchMeter() { end_line(); }

  void show(uint64_t done, uint64_t total) {
    const uint64_t tenths = total == 0 ? 10 : 10 * done / total;
    const std::string line = fmt::format("fetched {} of {}", format_size(done), format_size(total));
    if (::isatty(STDERR_FILENO) == 1) {
      write_("\r\033[K" + line);
      is_mid_line_ = true;
    } else if (std::exchange(tenths_, tenths) != tenths) {
      write_(line + "\n");
    }
  }

  void end_line() {
    if (std::exchange(is_mid_line_, false)) {
      std::fputc('\n', stderr);
    }
  }

 private:
  const client::ByteSink write_ = client::write_to(STDERR_FILENO);
  uint64_t tenths_ = 0;
  bool is_mid_line_ = false;
};

}  // namespace

Json show_image_events(std::unique_ptr<http::Call> call) {
  client::EventStream events(std::move(call), "the image's making");
  FetchMeter meter;
  while (true) {
    const Json event = events.next();
    const std::string& type = event["type"].text();
    if (type == "log") {
      meter.end_line();
      client::write_to(STDERR_FILENO)(event["text"].text());
    } else if (type == "progress") {
      meter.show(event["bytes"].integer(), event["totalBytes"].integer());
    } else if (type == "done") {
      events.finish();
      return event["image"];
    }
  }
}

void add_docker_settings(Json& request, const std::string& registry) {
  const oci::RegistryAccess access = oci::docker_settings_for(registry);
  if (!access.username.empty() && request["username"].is_null()) {
    request.set("username", access.username);
    request.set("password", access.password);
  }
  if (!access.ca_roots.empty() && request["caRoots"].is_null()) {
    request.set("caRoots", access.ca_roots);
  }
}

Json pull_with_progress(client::Client& service, Json request) {
  add_docker_settings(request, parse_reference(request["reference"].text()).registry);
  return show_image_events(service.open("POST", {{"v1", "image-pulls"}}, request));
}

}  // namespace hutch::cli
