#include "cli/smoke_test.h"

#include "base/fail.h"
#include "base/random.h"
#include "cli/progress.h"
#include "client/leased_sandbox.h"

namespace hutch::cli {
namespace {

using client::Json;
using client::RemoteSandbox;

// The shell's statuses for a program that cannot be run or found. An image need not have a shell.
constexpr int64_t kCannotRun = 126;
constexpr int64_t kNotFound = 127;

void run_a_command(const RemoteSandbox& sandbox) {
  const Json result = sandbox.request("POST", {{"exec"}}, Json::Object{{"command", "exit 42"}});
  const int64_t status = result["exitCode"].integer();
  if (status != 42 && status != kCannotRun && status != kNotFound) {
    fail(ErrorCode::kInternal, "`exit 42` ended with status {}", status);
  }
}

void save_and_restore(const RemoteSandbox& sandbox) {
  const http::Query in_memory{{"path", "/dev/shm/doctor"}};
  const std::string written = random_id();
  std::string_view unsent = written;
  sandbox.write_file(in_memory, [&](std::span<char> buffer) {
    return std::exchange(unsent, {}).copy(buffer.data(), buffer.size());
  });
  sandbox.request("POST", {{"pause"}});
  sandbox.request("POST", {{"wake"}});
  std::string read;
  sandbox.read_file(in_memory, [&](std::string_view bytes) { read += bytes; });
  if (read != written) {
    fail(ErrorCode::kInternal, "its memory had changed after a pause");
  }
}

// The create may have restored a template, so this is the only step that is sure to boot Linux.
void boot(const RemoteSandbox& sandbox) {
  sandbox.request("POST", {{"pause"}});
  sandbox.request("POST", {{"wake"}}, Json::Object{{"cold", true}});
}

}  // namespace

std::string run_smoke_test(const client::ServiceAddress& address, Json shape) {
  client::Client service(address);
  if (service.request("GET", {{"v1", "info"}})["singleSandbox"].flag()) {
    return "not tried, since `hutch vm` has only its own";
  }
  shape.set("leaseSeconds", client::LeasedSandbox::kTerm.count());
  const Json created = create_with_progress(service, shape);
  const client::LeasedSandbox sandbox(RemoteSandbox(service, created["id"].text()));
  run_a_command(sandbox.get());
  save_and_restore(sandbox.get());
  boot(sandbox.get());
  run_a_command(sandbox.get());
  return "a guest booted, ran a command, and was saved and restored";
}

}  // namespace hutch::cli
