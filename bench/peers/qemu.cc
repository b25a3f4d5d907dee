// QEMU's microvm, as its docs/system/i386/microvm.rst and vm-templating.rst set it up: no legacy
// devices, and a template whose memory is a file that each restore maps privately.

#include <sys/socket.h>

// This needs <sys/socket.h> before it.
#include <linux/vm_sockets.h>

#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/unix_socket.h"
#include "bench/peers/peer.h"
#include "http/json.h"
#include "sandbox/guest/control.h"

namespace hutch::bench {
namespace {

using http::Json;

constexpr suseconds_t kSecond = 1'000'000;
constexpr suseconds_t kFirstTimeout = kSecond / 10;
constexpr suseconds_t kLastTimeout = 30 * kSecond;

// With vhost-vsock, a guest's context id (CID) must be unique on the host. If this one is taken,
// QEMU exits at its start, so no connection reaches another guest.
uint32_t random_cid() {
  uint32_t bits = 0;
  fill_random(mutable_bytes_of(bits));
  return (bits >> 2) | (1U << 30);
}

std::vector<std::string> arguments(const PeerParts& parts, bool restores, uint32_t cid) {
  std::vector<std::string> words{"-nodefaults", "-no-user-config", "-no-reboot"};
  const auto add = [&](std::string_view option, std::string_view value) {
    words.emplace_back(option);
    words.emplace_back(value);
  };
  add("-display", "none");
  add("-machine",
      "microvm,accel=kvm,acpi=off,pit=off,pic=off,rtc=off,x-option-roms=off,memory-backend=ram");
  add("-global", "virtio-mmio.force-legacy=false");
  add("-cpu", "host");
  add("-smp", std::to_string(parts.shape.cpus));
  add("-m", std::to_string(parts.shape.memory / kMiB));
  add("-object",
      fmt::format("memory-backend-file,id=ram,mem-path={},size={},{}", PeerMachine::kMemoryName,
                  parts.shape.memory, restores ? "share=off,readonly=on,rom=off" : "share=on"));
  add("-serial", "file:/proc/self/fd/1");
  add("-chardev", fmt::format("socket,id=qmp,fd={}", PeerMachine::kExtraFd));
  add("-mon", "qmp,mode=control");

  constexpr const char* kDrive = "if=none,format=raw,aio=io_uring,file.locking=off";
  add("-drive", fmt::format("{},id=image,readonly=on,file={}", kDrive, PeerMachine::kImagePath));
  add("-drive", fmt::format("{},id=root,discard=unmap,file={}", kDrive, PeerRunFolder::kDiskName));
  add("-netdev", "user,id=link,net=192.0.0.0/24,host=192.0.0.1,ipv6=off");
  add("-device", "virtio-blk-device,drive=image");
  add("-device", "virtio-blk-device,drive=root");
  add("-device", "virtio-net-device,netdev=link,mac=02:68:75:74:63:68");
  add("-device", fmt::format("vhost-vsock-device,guest-cid={}", cid));
  if (restores) {
    add("-incoming", "defer");
  } else {
    add("-kernel", PeerMachine::kKernelPath);
    add("-initrd", PeerMachine::kInitramfsPath);
    add("-append", parts.boot.command_line);
  }
  return words;
}

class Qemu : public PeerMachine {
 public:
  Qemu(const Peer& peer, const PeerRunFolder& run_folder, const PeerParts& parts,
       const std::optional<Path>& snapshot)
      : folder_(run_folder.folder()), restores_(snapshot.has_value()) {
    if (snapshot) {
      // Links keep the snapshot's path out of QEMU's options, where a comma in it would be syntax.
      std::filesystem::create_symlink(*snapshot / kMemoryName, folder_ / kMemoryName);
      std::filesystem::create_symlink(*snapshot / kStateName, folder_ / kStateName);
    }
    std::vector<std::string> argv = peer.command;
    std::ranges::move(arguments(parts, restores_, cid_), std::back_inserter(argv));
    auto [ours, theirs] = make_socket_pair();
    control_ = std::move(ours);
    spawn(run_folder, parts, argv, theirs.get());
    theirs.reset();
    execute("qmp_capabilities");
  }

  void start() override {
    if (restores_) {
      migrate("migrate-incoming");
      resume();
    }
  }

  // A restored guest drops a connection request that comes before it has learned its new CID, and a
  // busy guest is slow to answer. So each attempt waits twice as long as the last.
  Fd connect() override {
    const sockaddr_vm agent{.svm_family = AF_VSOCK, .svm_port = kAgentPort, .svm_cid = cid_};
    for (suseconds_t timeout = kFirstTimeout;; timeout *= 2) {
      Fd stream(check(::socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a vsock socket"));
      const timeval limit{.tv_sec = timeout / kSecond, .tv_usec = timeout % kSecond};
      ::setsockopt(stream.get(), AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &limit, sizeof limit);
      if (::connect(stream.get(), reinterpret_cast<const sockaddr*>(&agent), sizeof agent) == 0) {
        return stream;
      }
      if (errno != ETIMEDOUT || timeout > kLastTimeout) {
        fail(ErrorCode::kDisconnected, "the guest under QEMU refused the stream: {}",
             std::generic_category().message(errno));
      }
    }
  }

  void save(const Path& folder) override {
    execute("stop");
    migrate("migrate");
    std::filesystem::rename(folder_ / kStateName, folder / kStateName);
    std::filesystem::rename(folder_ / kMemoryName, folder / kMemoryName);
  }

  void resume() override { execute("cont"); }

 private:
  // Saves to the state file or restores from it. x-ignore-shared leaves out the guest's memory,
  // which has its own file.
  void migrate(std::string_view command) {
    Json::Array capabilities;
    for (const char* name : {"x-ignore-shared", "events"}) {
      capabilities.emplace_back(Json::Object{{"capability", name}, {"state", true}});
    }
    execute("migrate-set-capabilities", Json::Object{{"capabilities", capabilities}});
    execute(command, Json::Object{{"uri", fmt::format("file:{}", kStateName)}});
    while (migration_ != "completed") {
      if (migration_ == "failed") {
        fail_with_log("could not save or restore");
      }
      receive();
    }
  }

  // Sends a QMP command, and waits for its reply.
  void execute(std::string_view command, const Json& arguments = Json::Object()) {
    const Json request = Json::Object{{"execute", command}, {"arguments", arguments}};
    send_all(control_.get(), to_bytes(request.dump()));
    Json message = receive();
    while (message["return"].is_null()) {
      if (!message["error"].is_null()) {
        fail_with_log("answered " + message.dump());
      }
      message = receive();
    }
  }

  Json receive() {
    while (received_.find('\n') == std::string::npos) {
      std::array<char, 4096> piece{};
      const ssize_t size = ::read(control_.get(), piece.data(), piece.size());
      if (size <= 0) {
        fail_with_log("has ended");
      }
      received_.append(piece.data(), size);
    }
    const size_t length = received_.find('\n') + 1;
    Json message = Json::parse(std::string_view(received_).substr(0, length));
    received_.erase(0, length);
    if (message["event"].is<std::string>() && message["event"].text() == "MIGRATION") {
      migration_ = message["data"]["status"].text();
    }
    return message;
  }

  Path folder_;
  bool restores_;
  uint32_t cid_ = random_cid();
  Fd control_;
  std::string received_;
  std::string migration_;
};

}  // namespace

Peer qemu_microvm(const Path& emulator) {
  std::vector<std::string> command{"qemu-system-x86_64"};
  if (std::filesystem::exists(emulator)) {
    command = {emulator / "lib/ld-linux-x86-64.so.2",
               "--library-path",
               emulator / "lib",
               emulator / "qemu-system-x86_64",
               "-L",
               emulator / "firmware"};
  }
  return {.name = "qemu",
          .command = command,
          .launch = [](const auto&... arguments) -> std::unique_ptr<PeerMachine> {
            return std::make_unique<Qemu>(arguments...);
          }};
}

}  // namespace hutch::bench
