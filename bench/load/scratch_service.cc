#include "bench/load/scratch_service.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "bench/host_costs.h"
#include "client/remote_sandbox.h"
#include "http/socket.h"
#include "sandbox/images.h"
#include "sandbox/monitor/footprint.h"

namespace hutch::bench {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

uint16_t find_free_port() {
  return http::local_port(http::listen_tcp(kLoopback, 0).get());
}

double status_of(pid_t pid, std::string_view field) {
  return static_cast<double>(status_field(read_file(fmt::format("/proc/{}/status", pid)), field));
}

}  // namespace

ScratchService::ScratchService(ServiceRecipe recipe)
    : recipe_(std::move(recipe)),
      home_(recipe_.home / ("bench-" + random_id())),
      port_(find_free_port()),
      admin_(client::ServiceAddress::of_socket(home() / "hutch.sock")) {
  if (const Path images = imported_images_folder(recipe_.home); file_exists(images)) {
    std::filesystem::create_directory_symlink(images, imported_images_folder(home()));
  }
  start();
  client::RemoteSandbox(admin_, create(admin_)).stop();
}

ScratchService::~ScratchService() {
  try {
    if (!process_) {
      start();
    }
    freeze(false);
    stop_running_sandboxes();
    end(SIGTERM);
  } catch (const Error&) {
    return;  // The scenario's own calls report a service that has failed.
  }
}

void ScratchService::stop_running_sandboxes() {
  const http::Target running{{"v1", "sandboxes"}, {{"state", "running"}}};
  for (http::Json page; !(page = admin_.request("GET", running)["sandboxes"]).items().empty();) {
    for (const http::Json& sandbox : page.items()) {
      client::RemoteSandbox(admin_, sandbox["id"].text()).stop();
    }
  }
}

void ScratchService::start() {
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  const Fd log = open_file(home() / "service.log", O_RDWR | O_CREAT | O_TRUNC);
  Pipe ready = make_pipe();
  process_.emplace(Launch{.arguments = {executable_path(), "serve", "--ready-fd", "3", "--listen",
                                        fmt::format("{}:{}", kLoopback, port_)},
                          .fds = {nothing.get(), log.get(), log.get(), ready.writer.get()},
                          .environment = {"HUTCH_HOME=" + home().native()}});
  ready.writer.reset();
  if (char byte = 0; read_some(ready.reader.get(), mutable_bytes_of(byte)) == 0) {
    process_.reset();
    fail(ErrorCode::kInternal, "the scenario's service did not start: {}", last_lines(log.get()));
  }
}

void ScratchService::end(int signal) {
  ::kill(pid(), signal);
  process_.value().wait();
  process_.reset();
}

void ScratchService::freeze(bool is_frozen) const {
  ::kill(pid(), is_frozen ? SIGSTOP : SIGCONT);
}

std::string ScratchService::create(client::Client& client, const http::Json::Object& fields) const {
  http::Json body = recipe_.sandbox;
  for (const auto& [name, value] : fields) {
    body.set(name, value);
  }
  return client.request("POST", {{"v1", "sandboxes"}}, body)["id"].text();
}

std::string ScratchService::make_key(const std::string& tenant) {
  return admin_.request("POST", {{"v1", "keys"}}, http::Json::Object{{"owner", tenant}})["token"]
      .text();
}

client::ServiceAddress ScratchService::address_for(const std::string& key) const {
  return {.url = fmt::format("http://{}:{}", kLoopback, port_), .api_key = key};
}

std::unique_ptr<http::Stream> ScratchService::connect() const {
  return std::make_unique<http::Stream>(
      http::connect_tcp(kLoopback, port_, std::chrono::minutes(1)));
}

void ScratchService::await_rest(const std::function<void()>& check_in) const {
  constexpr std::chrono::milliseconds kQuietTime(3000);
  for (std::chrono::nanoseconds used = kQuietTime; used > kQuietTime / 20;) {
    check_in();
    const std::chrono::nanoseconds before = cpu_time_of(pid());
    std::this_thread::sleep_for(kQuietTime);
    used = cpu_time_of(pid()) - before;
  }
}

double ScratchService::private_memory() const {
  return static_cast<double>(footprint_of(pid()).private_memory);
}

double ScratchService::thread_count() const {
  return status_of(pid(), "Threads:");
}

double ScratchService::descriptor_count() const {
  return static_cast<double>(list_folder(fmt::format("/proc/{}/fd", pid())).size());
}

void send_request(http::Stream& stream, const std::string& key, std::string method,
                  std::string target, std::string_view body) {
  const http::Request head{std::move(method),
                           std::move(target),
                           {{"Host", "localhost"}, {"Authorization", "Bearer " + key}}};
  http::BodyWriter(stream, head, http::Framing::of(body.size())).finish(body);
}

Answer read_answer(http::Stream& stream) {
  http::Incoming<http::Response> response = http::read_response(stream, "GET", kLoadTimeout);
  return {response.head.status, response.body.read_all(16 * kMiB)};
}

}  // namespace hutch::bench
