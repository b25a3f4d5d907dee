// Firecracker, as its docs/snapshotting/snapshot-support.md sets it up: memory from a file, and
// snapshots that are sparse diffs. A diff has the pages that KVM logged as dirty or, with no such
// tracking, all that mincore(2) finds in memory. It runs without its jailer.

#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/unix_socket.h"
#include "bench/peers/peer.h"
#include "client/client.h"
#include "sandbox/guest/control.h"

namespace hutch::bench {
namespace {

using http::Json;

constexpr const char* kApiSocket = "api.sock";
constexpr const char* kVsockSocket = "vsock.sock";
constexpr size_t kMaxReplySize = 64 * kKiB;

Json drive(std::string_view id, std::string_view path, bool read_only) {
  return Json::Object{{"drive_id", id},
                      {"path_on_host", path},
                      {"is_root_device", false},
                      {"is_read_only", read_only}};
}

// A snapshot records the paths of the disk and the vsock socket. They are relative, so that a
// restored guest uses the files of its own run folder.
Json configuration(const Peer& peer, const PeerParts& parts) {
  const Json card = Json::Object{{"iface_id", "eth0"},
                                 {"host_dev_name", PeerRunFolder::kTapName},
                                 {"guest_mac", "02:68:75:74:63:68"}};
  return Json::Object{
      {"machine-config", Json::Object{{"vcpu_count", parts.shape.cpus},
                                      {"mem_size_mib", parts.shape.memory / kMiB},
                                      {"track_dirty_pages", peer.tracks_dirty_pages}}},
      {"boot-source", Json::Object{{"kernel_image_path", PeerMachine::kKernelPath},
                                   {"initrd_path", PeerMachine::kInitramfsPath},
                                   {"boot_args", parts.boot.command_line}}},
      {"drives", Json::Array{drive("image", PeerMachine::kImagePath, true),
                             drive("root", PeerRunFolder::kDiskName, false)}},
      {"network-interfaces", Json::Array{card}},
      {"vsock", Json::Object{{"guest_cid", 3}, {"uds_path", kVsockSocket}}},
  };
}

class Firecracker : public PeerMachine {
 public:
  Firecracker(const Peer& peer, const PeerRunFolder& run_folder, const PeerParts& parts,
              std::optional<Path> snapshot)
      : folder_(run_folder.folder()),
        tracks_dirty_pages_(peer.tracks_dirty_pages),
        snapshot_(std::move(snapshot)),
        api_(client::ServiceAddress::of_socket(folder_ / kApiSocket)) {
    std::filesystem::remove(folder_ / kApiSocket);
    std::filesystem::remove(folder_ / kVsockSocket);
    std::vector<std::string> argv = peer.command;
    argv.insert(argv.end(), {"--api-sock", kApiSocket, "--level", "Error"});
    if (!snapshot_) {
      replace_file(folder_ / "machine.json", configuration(peer, parts).dump(),
                   Durability::kCached);
      argv.insert(argv.end(), {"--config-file", "machine.json"});
    }
    spawn(run_folder, parts, argv);
    await_socket(snapshot_ ? kApiSocket : kVsockSocket);
  }

  void start() override {
    if (snapshot_) {
      const Json memory = Json::Object{{"backend_type", "File"},
                                       {"backend_path", (*snapshot_ / kMemoryName).native()}};
      call_api("PUT", {{"snapshot", "load"}},
               Json::Object{{"snapshot_path", (*snapshot_ / kStateName).native()},
                            {"mem_backend", memory},
                            {"track_dirty_pages", tracks_dirty_pages_},
                            {"resume_vm", true}});
    }
  }

  Fd connect() override {
    Fd stream = connect_unix(folder_ / kVsockSocket);
    send_all(stream.get(), to_bytes(fmt::format("CONNECT {}\n", kAgentPort)));
    // "OK PORT\n" comes in one piece, and the agent sends nothing before a request.
    std::array<char, 32> answer{};
    if (read_some(stream.get(), to_mutable_bytes(answer)) == 0) {
      fail(ErrorCode::kDisconnected, "the guest refused the stream");
    }
    return stream;
  }

  void save(const Path& folder) override {
    if (snapshot_) {
      // A diff holds only some pages, so it is written over a copy of the snapshot that it follows.
      // The guest can run on during the copy.
      copy_sparse_file(*snapshot_ / kMemoryName, folder / kMemoryName);
    }
    snapshot_ = folder;
    call_api("PATCH", {{"vm"}}, Json::Object{{"state", "Paused"}});
    call_api("PUT", {{"snapshot", "create"}},
             Json::Object{{"snapshot_type", "Diff"},
                          {"snapshot_path", (folder / kStateName).native()},
                          {"mem_file_path", (folder / kMemoryName).native()}});
  }

  void resume() override { call_api("PATCH", {{"vm"}}, Json::Object{{"state", "Resumed"}}); }

 private:
  // The socket's file appears at bind(), a moment before listen(), so only a connect can tell.
  bool listens_on(const char* name) const {
    try {
      connect_unix(folder_ / name);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void await_socket(const char* name) {
    while (!listens_on(name)) {
      require_alive(Deadline());
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }

  void call_api(std::string method, const http::Target& target, const Json& body) {
    const std::unique_ptr<http::Call> call = api_.send(std::move(method), target, body);
    http::Incoming<http::Response>& response = call->response();
    const std::string text = response.body.read_all(kMaxReplySize);
    if (response.head.status != 204) {
      fail_with_log("answered " + text);
    }
  }

  Path folder_;
  bool tracks_dirty_pages_;
  // The snapshot that the machine was restored from, or has last saved.
  std::optional<Path> snapshot_;
  client::Client api_;
};

}  // namespace

Peer firecracker(const Path& program, bool tracks_dirty_pages) {
  return {.name = tracks_dirty_pages ? "firecracker-tracking" : "firecracker",
          .command = {std::filesystem::absolute(program)},
          .can_save = true,
          .tracks_dirty_pages = tracks_dirty_pages,
          .launch = [](const auto&... arguments) -> std::unique_ptr<PeerMachine> {
            return std::make_unique<Firecracker>(arguments...);
          }};
}

}  // namespace hutch::bench
