#include "service/emulator/emulated_host.h"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/privileges.h"
#include "base/signals_blocked.h"
#include "base/size.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "hutch/log.h"
#include "service/emulator/confinement.h"
#include "service/emulator/host_files.h"
#include "service/emulator/qemu.h"
#include "service/emulator/real_network.h"

namespace hutch::emulator {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// On a busy machine, Linux now and then loses a CPU's timer while it boots under QEMU, and hangs.
// Or it crashes as it patches its own code: see make_idle_vcpu() in relay.cc.
constexpr int kBootAttempts = 3;
constexpr auto kBootTimeout = 90s;
constexpr auto kStallTimeout = 90s;
constexpr auto kPowerOffTimeout = 120s;

// The disk is sparse, and as large as the space that is free for it.
void format_disk(int disk, const Path& folder) {
  constexpr uint64_t kLargest = kTiB;
  resize_file(disk, std::min<uint64_t>(fs::space(folder).available, kLargest) / kMiB * kMiB);
  std::vector<std::string> command = bundled_program(emulator_directory(), "mke2fs");
  command.insert(command.end(), {"-q", "-t", "ext4", "-b", "4096", "-m", "0", "-J", "size=64", "-O",
                                 "^resize_inode", "-E", "assume_storage_prezeroed=1,root_owner=0:0",
                                 "/proc/self/fd/3"});
  run_tool(command, {disk});
}

Fd make_scratch_disk() {
  // /tmp is often in memory.
  const Path folder = "/var/tmp";
  Fd disk = open_file(folder, O_TMPFILE | O_RDWR);
  format_disk(disk.get(), folder);
  return disk;
}

Fd open_disk(const Path& folder) {
  make_private_directories(folder);
  const Path path = folder / "disk.ext4";
  if (!fs::exists(path)) {
    const Fd disk = open_file(folder, O_TMPFILE | O_RDWR);
    format_disk(disk.get(), folder);
    const std::string source = fmt::format("/proc/self/fd/{}", disk.get());
    check(::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW), "make {}",
          path.native());
    sync_directory(folder);
  }
  // QEMU inherits the lock, so this also waits for a QEMU that was killed a moment ago.
  Fd disk = open_file(path, O_RDWR);
  if (!lock_file_by(disk.get(), Clock::now() + 10s)) {
    fail(ErrorCode::kConflict, "another emulated host is using {}. Stop it first", path.native());
  }
  return disk;
}

// In a checkout, the assets are links into the build cache.
void add_asset_folders(std::set<Path>& folders) {
  fs::recursive_directory_iterator entry(executable_directory() / "assets");
  for (; entry != fs::end(entry); ++entry) {
    if (entry->is_symlink() && entry->is_regular_file()) {
      folders.insert(fs::canonical(*entry).parent_path());
    }
  }
}

std::vector<Path> folders_to_share(const std::vector<Path>& requested) {
  std::set<Path> folders{executable_directory()};
  // A dynamically linked Hutch needs its libraries from there.
  if (fs::is_directory("/usr")) {
    folders.insert("/usr");
  }
  add_asset_folders(folders);
  for (const Path& folder : requested) {
    if (!fs::is_directory(folder)) {
      fail(ErrorCode::kNotDirectory, "cannot share {}: it is not a folder", folder.native());
    }
    folders.insert(fs::canonical(folder));
  }
  std::vector<Path> outermost;
  for (const Path& folder : folders) {
    if (outermost.empty() || !folder.native().starts_with((outermost.back() / "").native())) {
      outermost.push_back(folder);
    }
  }
  return outermost;
}

std::string archive_of_files(const QemuMachine& machine,
                             const std::map<Path, std::string>& copies) {
  HostFiles files;
  if (std::ranges::count(machine.shares, Path("/etc")) == 0) {
    files.add_system_settings();
  }
  if (machine.network && !resolver_settings().empty()) {
    files.add("/etc/resolv.conf",
              emulated_resolv_conf(read_file("/etc/resolv.conf"), public_addresses()));
  }
  for (const auto& [file, contents] : copies) {
    files.add(path_on_emulated_host(file), contents, 0600);
  }
  return std::move(files).archive();
}

// The relay sends one byte before it starts its end of the tunnel.
bool take_greeting(int link) {
  char greeting = 0;
  return ::read(link, &greeting, 1) == 1;
}

}  // namespace

Path emulator_directory() {
  return executable_directory() / "assets/emulator";
}

std::string_view host_kind() {
  return ::access("/sys/firmware/qemu_fw_cfg/by_name/opt/hutch", F_OK) == 0 ? "emulated"
                                                                            : "hardware";
}

EmulatedHost::EmulatedHost(const EmulatedHostOptions& options) {
  if (!fs::exists(emulator_directory() / "initramfs")) {
    fail(ErrorCode::kUnavailable, "{} holds no emulator. Build it with: ./dev assets emulator",
         emulator_directory().native());
  }
  if (!options.unconfined) {
    require_landlock();
  }
  raise_limit(RLIMIT_NOFILE);
  const bool durable = !options.state.empty();
  const QemuMachine machine{
      .emulator = emulator_directory(),
      .kernel = options.kernel.empty() ? emulator_directory() : options.kernel,
      .kernel_arguments = options.kernel_arguments,
      .relay = executable_directory() / "hutch-emulator",
      .shares = folders_to_share(options.shares),
      .network = options.network,
      .unconfined = options.unconfined,
      .durable_disk = durable};
  for (const Path& file : options.files) {
    copies_[file] = read_file(file);
  }
  const std::string files = archive_of_files(machine, copies_);
  const Fd disk = durable ? open_disk(options.state) : make_scratch_disk();
  console_ = durable ? open_file(options.state / "console.log", O_RDWR | O_CREAT | O_TRUNC)
                     : make_memory_file("");
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  for (int attempt = 1; !link_; ++attempt) {
    auto [near, far] = make_socket_pair();
    auto [monitor, far_monitor] = make_socket_pair();
    qemu_.emplace(Launch{.arguments = qemu_command_line(machine),
                         .fds = {nothing.get(), console_.get(), console_.get(), far.get(),
                                 disk.get(), far_monitor.get()}});
    far.reset();
    far_monitor.reset();
    disk_watch_.emplace(std::move(monitor));
    if (wait_ready(near.get(), POLLIN, Clock::now() + kBootTimeout) && take_greeting(near.get())) {
      link_.emplace(std::move(near));
    } else if (attempt == kBootAttempts) {
      fail(ErrorCode::kBootFailed, "the emulated host did not boot. Its console says:\n{}",
           last_lines(console_.get()));
    }
  }
  const auto cut_power = [this] {
    stalled_ = true;
    qemu_->signal_group(SIGKILL);
  };
  stall_watch_.emplace(link_->connect(kHeartbeatDestination), kStallTimeout, cut_power,
                       [this] { return disk_watch_->is_waiting_for_room(); });
  set_up({"/.boot/bin/cpio", "-idu"}, files);
  if (options.network) {
    copy_public_addresses();
  }
  const AllSignalsBlocked blocked;
  follower_.emplace(1s, [this, network = options.network] { follow_real_machine(network); });
}

void EmulatedHost::set_up(const std::vector<std::string>& arguments, std::string_view input) {
  const Fd source = make_memory_file(input);
  ::lseek(source.get(), 0, SEEK_SET);
  std::string output;
  const auto keep = [&](int /*stream*/, std::string_view bytes) { output += bytes; };
  if (run_command(link_->connect(kCommandDestination), {arguments, "/"}, source.get(), keep,
                  EndSignals::kLeaveAlone) != 0) {
    fail(ErrorCode::kBootFailed, "{} failed on the emulated host: {}", join(arguments, " "),
         trim(output));
  }
}

void EmulatedHost::take_address(const std::string& address) {
  set_up({"/.boot/bin/ip", "address", "replace", address, "dev", "lo"});
}

// Otherwise a sandbox's gateway would take the real machine for any other on the internet.
void EmulatedHost::copy_public_addresses() {
  const std::set<std::string> present = public_addresses();
  for (const std::string& address : present) {
    if (!public_addresses_.contains(address)) {
      take_address(address);
      public_addresses_.insert(address);
    }
  }
  for (const std::string& address : std::set(public_addresses_)) {
    if (!present.contains(address)) {
      public_addresses_.erase(address);
      set_up({"/.boot/bin/ip", "address", "delete", address + "/32", "dev", "lo"});
    }
  }
}

// A file that cannot be read is copied as an empty one. The service then logs that it cannot be
// used, and keeps what it had.
void EmulatedHost::copy_changed_files() {
  std::map<Path, std::string> present = copies_;
  HostFiles changed;
  for (auto& [file, contents] : present) {
    // A pipe has nothing more to give.
    if (std::error_code missing; !fs::is_fifo(file, missing)) {
      contents = ::access(file.c_str(), R_OK) == 0 ? read_file(file) : "";
    }
    if (contents != copies_.at(file)) {
      changed.add(path_on_emulated_host(file), contents, 0600);
    }
  }
  if (present != copies_) {
    set_up({"/.boot/bin/cpio", "-idu"}, std::move(changed).archive());
    copies_ = std::move(present);
  }
}

void EmulatedHost::follow_real_machine(bool network) try {
  if (disk_watch_->take_end_of_wait()) {
    set_up({"/.boot/bin/date", "-s", fmt::format("@{}", std::time(nullptr))});
  }
  if (network) {
    copy_public_addresses();
  }
  copy_changed_files();
} catch (const Error& error) {
  Log::to_stderr()(LogLevel::kError, "emulated_host_not_updated", {{"error", error.what()}});
}

int EmulatedHost::run(const Command& command, int input, const OutputHandler& on_output) {
  try {
    return run_command(link_->connect(kCommandDestination), command, input, on_output);
  } catch (const Error& error) {
    if (!wait_ready(link_->ended_fd(), POLLIN, Clock::now() + 100ms)) {
      throw;
    }
    fail(error.code(), "{}. Its console says:\n{}",
         stalled_ ? "the emulated host stalled" : error.what(), last_lines(console_.get()));
  }
}

void EmulatedHost::power_off() {
  // The relay ends when its link does, and init.sh does the rest.
  follower_.reset();
  stall_watch_.reset();
  link_.reset();
  while (!wait_ready(qemu_->pidfd(), POLLIN, Clock::now() + kPowerOffTimeout)) {
    if (!disk_watch_->is_waiting_for_room()) {
      fail(ErrorCode::kTimeout, "the emulated host did not power off. Its console says:\n{}",
           last_lines(console_.get()));
    }
  }
  qemu_->wait();
}

}  // namespace hutch::emulator
