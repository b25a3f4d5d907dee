#include "bench/service_subject.h"

#include <thread>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "bench/host_costs.h"
#include "bench/this_machine.h"
#include "client/remote_sandbox.h"
#include "http/socket.h"
#include "sandbox/store/run_folder.h"

namespace hutch::bench {
namespace {

using client::RemoteSandbox;
using http::Json;

class ServiceGuest : public Guest {
 public:
  ServiceGuest(client::Client& service, const std::string& id,
               const ServiceSubject::Options& options)
      : service_(service), sandbox_(service, id), options_(options) {}

  ServiceGuest(const ServiceGuest&) = delete;
  ServiceGuest& operator=(const ServiceGuest&) = delete;

  ~ServiceGuest() override {
    try {
      sandbox_.stop();
    } catch (const Error&) {
      // A destructor must not throw. If the service is gone, the scenario's own calls report that.
      return;
    }
  }

  std::string run(const std::vector<std::string>& argv) override {
    const Json result = sandbox_.exec(Json::Object{{"argv", argv}});
    if (result["exitCode"].integer() != 0) {
      fail_command(argv, options_.name, result["exitCode"].integer(), result["stderr"].text());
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

  Saved pause() override {
    const Json reply = sandbox_.request("POST", {{"pause"}});
    return {.written = static_cast<uint64_t>(reply["lastSnapshotBytes"].integer()),
            .stored = static_cast<uint64_t>(reply["storedBytes"].integer())};
  }

  void evict() override {
    const Path folder = options_.home.value() / "sandboxes" / sandbox_.name();
    Manifest manifest = RunFolder(folder).read_manifest();
    for (const StoredFile* file : manifest.files()) {
      if (!file->shared) {
        evict_from_page_cache(*options_.home / "layers" / file->name);
      }
    }
  }

  void wake() override { sandbox_.request("POST", {{"wake"}}); }

  Forker prepare_fork(int count) override {
    return [this, count] {
      const Json reply = sandbox_.request("POST", {{"fork"}}, Json::Object{{"count", count}});
      Guests copies;
      for (const Json& copy : reply["sandboxes"].items()) {
        copies.push_back(std::make_unique<ServiceGuest>(service_, copy["id"].text(), options_));
      }
      return copies;
    };
  }

  SandboxFootprint footprint() override {
    const Json reply = sandbox_.request("GET", {{"footprint"}});
    const auto phase = [&](std::string_view name) {
      const std::chrono::duration<double> time(reply["startSeconds"][name].number());
      return std::chrono::duration_cast<std::chrono::nanoseconds>(time);
    };
    return {.monitor_pid = static_cast<int>(reply["monitorPid"].integer()),
            .private_memory = static_cast<uint64_t>(reply["privateMemory"].integer()),
            .page_faults = static_cast<uint64_t>(reply["pageFaults"].integer()),
            .start = {phase("launch"), phase("restore"), phase("prepare")}};
  }

  Fd listen() override {
    Fd listener = http::listen_tcp("127.0.0.1", 0);
    const std::string rule = fmt::format("127.0.0.1:{}", http::local_port(listener.get()));
    sandbox_.request("PATCH", {{"network"}}, Json::Object{{"allow", Json::Array{rule}}});
    return listener;
  }

  std::optional<Remote> remote() const override { return Remote{options_.address, sandbox_}; }

 private:
  client::Client& service_;
  RemoteSandbox sandbox_;
  const ServiceSubject::Options& options_;
};

bool may_read_footprint(Guest& guest) {
  try {
    // A sandbox on another node of a cluster has an empty footprint.
    return guest.footprint().monitor_pid != 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPermissionDenied) {
      throw;
    }
    return false;
  }
}

}  // namespace

ServiceSubject::ServiceSubject(Options options)
    : options_(std::move(options)), service_(options_.address) {
  Json job = Json::Object();
  for (const char* field :
       {"cpus", "memory", "disk", "image", "snapshot", "volumes", "network", "unplugged"}) {
    job.set(field, options_.sandbox[field]);
  }
  job_config_ = make_memory_file(job.dump());
  options_.sandbox.set("idlePauseSeconds", 0);
  options_.sandbox.set("labels", Json::Object{{"hutch", "bench"}});

  const Json service = service_.request("GET", {{"v1", "info"}});
  const Json sandbox = service_.request("POST", {{"v1", "sandboxes"}}, options_.sandbox);
  ServiceGuest guest(service_, sandbox["id"].text(), options_);
  // Read as files, since the image may have no program but the user's.
  setting_ = Json::Object{{"version", service["version"]},
                          {"host", service["host"]},
                          {"cpuModel", cpu_model_in(guest.read_file("/proc/cpuinfo"))},
                          {"guestKernel", trim(guest.read_file("/proc/sys/kernel/osrelease"))},
                          {"image", sandbox["image"]},
                          {"cpus", sandbox["cpus"]},
                          {"memory", sandbox["memory"]},
                          {"disk", sandbox["disk"]}};
  traits_ = {.name = options_.name,
             .version = "Hutch " + service["version"].text(),
             .is_service = true,
             .has_footprints = may_read_footprint(guest),
             .is_inspectable = options_.home.has_value()};
}

Subject::Starter ServiceSubject::prepare(Start how) {
  Json body = options_.sandbox;
  if (how == Start::kBoot) {
    body.set("coldBoot", true);
  }
  if (how == Start::kUnplugged) {
    body.set("network", Json());
    body.set("unplugged", true);
  }
  if (how == Start::kSpare) {
    body.set("spares", options_.clients);
    await_spares(body);
  }
  return [this, body] { return start(body); };
}

std::vector<std::string> ServiceSubject::job_command() const {
  if (options_.job_program.empty()) {
    return {};
  }
  return {options_.job_program, "vm", "--config",
          fmt::format("/proc/{}/fd/{}", ::getpid(), job_config_.get())};
}

std::optional<ServiceRecipe> ServiceSubject::service_recipe() const {
  return options_.home ? std::optional(ServiceRecipe{*options_.home, options_.sandbox})
                       : std::nullopt;
}

std::unique_ptr<Guest> ServiceSubject::start(const Json& body) {
  const RemoteSandbox sandbox = RemoteSandbox::create(service_, body);
  return std::make_unique<ServiceGuest>(service_, sandbox.name(), options_);
}

void ServiceSubject::await_spares(const Json& body) {
  std::call_once(spares_asked_for_, [&] { start(body); });
  const Deadline deadline = Clock::now() + std::chrono::minutes(1);
  while (service_.request("GET", {{"v1", "info"}})["spares"].integer() < options_.clients) {
    if (Clock::now() > deadline) {
      fail(ErrorCode::kHostFull, "the service does not keep {} spares; see its --max-spares",
           options_.clients);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace hutch::bench
