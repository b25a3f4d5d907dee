#include "bench/service_subject.h"

#include "base/fail.h"
#include "base/text.h"
#include "client/remote_sandbox.h"

namespace hutch::bench {
namespace {

using client::RemoteSandbox;
using http::Json;

class ServiceGuest : public Guest {
 public:
  ServiceGuest(client::Client& service, const std::string& id)
      : service_(service), sandbox_(service, id) {}

  ServiceGuest(const ServiceGuest&) = delete;
  ServiceGuest& operator=(const ServiceGuest&) = delete;

  ~ServiceGuest() override {
    try {
      sandbox_.stop();
    } catch (const Error&) {
      // The call that found the service gone is the one to report it.
      return;
    }
  }

  std::string run(const std::vector<std::string>& argv) override {
    const Json result = sandbox_.exec(Json::Object{{"argv", argv}});
    if (result["exitCode"].integer() != 0) {
      fail(ErrorCode::kInternal, "{} exited with {} in the guest: {}", argv.front(),
           result["exitCode"].integer(), quote(result["stderr"].text()));
    }
    return result["stdout"].text();
  }

  void write_file(const std::string& path, std::string_view contents) override {
    sandbox_.write_file({{"path", path}}, [&](std::span<char> buffer) {
      const size_t count = contents.copy(buffer.data(), buffer.size());
      contents.remove_prefix(count);
      return count;
    });
  }

  std::string read_file(const std::string& path) override {
    std::string contents;
    sandbox_.read_file({{"path", path}}, [&](std::string_view bytes) { contents += bytes; });
    return contents;
  }

  uint64_t pause() override {
    return sandbox_.request("POST", {{"pause"}})["lastSnapshotBytes"].integer();
  }

  void wake() override { sandbox_.request("POST", {{"wake"}}); }

  std::vector<std::unique_ptr<Guest>> fork(int count) override {
    const Json reply = sandbox_.request("POST", {{"fork"}}, Json::Object{{"count", count}});
    std::vector<std::unique_ptr<Guest>> copies;
    for (const Json& copy : reply["sandboxes"].items()) {
      copies.push_back(std::make_unique<ServiceGuest>(service_, copy["id"].text()));
    }
    return copies;
  }

  Footprint footprint() override {
    const Json reply = sandbox_.request("GET", {{"footprint"}});
    return {.private_memory = static_cast<uint64_t>(reply["privateMemory"].integer()),
            .page_faults = static_cast<uint64_t>(reply["pageFaults"].integer())};
  }

  Json information() const { return sandbox_.request("GET"); }

 private:
  client::Client& service_;
  RemoteSandbox sandbox_;
};

std::unique_ptr<ServiceGuest> start(client::Client& service, const Json& options) {
  return std::make_unique<ServiceGuest>(service, RemoteSandbox::create(service, options).name());
}

}  // namespace

ServiceSubject::ServiceSubject(client::Client& service, Json options)
    : service_(service), options_(std::move(options)) {
  options_.set("idlePauseSeconds", 0);
  options_.set("labels", Json::Object{{"hutch", "bench"}});
}

std::unique_ptr<Guest> ServiceSubject::create() {
  return start(service_, options_);
}

std::unique_ptr<Guest> ServiceSubject::boot() {
  Json options = options_;
  options.set("coldBoot", true);
  return start(service_, options);
}

Json ServiceSubject::describe() {
  const Json service = service_.request("GET", {{"v1", "info"}});
  const std::unique_ptr<ServiceGuest> guest = start(service_, options_);
  const Json sandbox = guest->information();
  const std::string cpu = guest->run({"sed", "-n", "/^model name/{s/.*: //p;q}", "/proc/cpuinfo"});
  return Json::Object{
      {"version", service["version"]}, {"host", service["host"]},
      {"cpuModel", trim(cpu)},         {"guestKernel", trim(guest->run({"uname", "-r"}))},
      {"image", sandbox["image"]},     {"cpus", sandbox["cpus"]},
      {"memory", sandbox["memory"]}};
}

}  // namespace hutch::bench
