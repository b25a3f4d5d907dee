#include "guest-agent/machine/boot.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/machine/console.h"
#include "guest-agent/protocol/machine_types.h"

namespace hutch::agent {
namespace {

constexpr const char* kImageDevice = "/dev/vda";
constexpr const char* kMappedImageDevice = "/dev/pmem0";
constexpr const char* kRootDevice = "/dev/vdb";

void mount_kernel_file_systems() {
  constexpr unsigned long kPlain = MS_NOSUID | MS_NODEV;
  mount_at("/proc", "proc", "proc", kPlain | MS_NOEXEC);
  mount_at("/sys", "sysfs", "sysfs", kPlain | MS_NOEXEC);
  mount_at("/sys/fs/cgroup", "cgroup2", "cgroup2", kPlain | MS_NOEXEC);
  mount_at("/dev", "devtmpfs", "devtmpfs", MS_NOSUID);
  mount_at("/dev/pts", "devpts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
  mount_at("/dev/mqueue", "mqueue", "mqueue", kPlain | MS_NOEXEC);

  // The OOM killer cannot free tmpfs pages, so these two together must leave room for processes.
  mount_at("/dev/shm", "shm", "tmpfs", kPlain, "mode=1777,size=50%");
  mount_at("/run", "run", "tmpfs", kPlain, "mode=755,size=10%");
}

// What udev and systemd-tmpfiles do elsewhere.
void add_usual_files() {
  check(::symlink("/proc/self/fd", "/dev/fd"), "make /dev/fd");
  check(::symlink("/proc/self/fd/0", "/dev/stdin"), "make /dev/stdin");
  check(::symlink("/proc/self/fd/1", "/dev/stdout"), "make /dev/stdout");
  check(::symlink("/proc/self/fd/2", "/dev/stderr"), "make /dev/stderr");
  make_directories("/run/lock");
  ::chmod("/run/lock", 01777);
  ::chmod("/dev/fuse", 0666);
  ::chmod("/dev/net/tun", 0666);
}

void bring_up_loopback() {
  const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = IFF_UP;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up loopback");
}

void append_line(const Path& path, std::string_view line) {
  const Fd file = open_file(path, O_WRONLY | O_APPEND | O_CREAT, 0644);
  const bool is_mid_line = file_size(file.get()) > 0 && !read_file(path).ends_with('\n');
  write_all(file.get(), to_bytes(fmt::format("{}{}\n", is_mid_line ? "\n" : "", line)));
}

bool exists(const char* path) {
  return ::access(path, F_OK) == 0;
}

// The image is always a disk. Where the monitor has mapped it as well, DAX lets programs use the
// host's pages of it, with no copy in the guest's page cache.
void mount_image() {
  mount_at("/sys", "sysfs", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC);
  // The kernel probes persistent memory in the background, and reading this waits for that.
  read_file_if_present("/sys/bus/nd/devices/ndbus0/wait_probe");
  if (!exists(kMappedImageDevice)) {
    mount_at("/image", kImageDevice, "erofs", MS_RDONLY);
    return;
  }
  const int read_only = 1;
  check(::ioctl(open_file(kMappedImageDevice, O_RDONLY).get(), BLKROSET, &read_only),
        "make the image read-only");
  mount_at("/image", kMappedImageDevice, "erofs", MS_RDONLY, "dax=always");
}

void add_ordinary_user(Users& users) {
  make_directories("/etc");
  if (!users.has_user("root")) {
    append_line("/etc/passwd", "root:x:0:0:root:/root:/bin/sh");
  }
  if (!users.has_group(kOrdinaryUser)) {
    append_line("/etc/group", fmt::format("{}:x:{}:", kOrdinaryUser, kOrdinaryId));
  }
  if (exists("/etc/shadow")) {
    append_line("/etc/shadow", fmt::format("{}:*:::::::", kOrdinaryUser));
  }
  // The rule gives the uid, since the image may have another name for it. It is written even if the
  // image has no sudo, which may be installed later.
  make_directories("/etc/sudoers.d");
  append_line("/etc/sudoers.d/user", "Defaults !env_reset, !secure_path, always_set_home");
  append_line("/etc/sudoers.d/user", fmt::format("#{} ALL=(ALL:ALL) NOPASSWD: ALL", kOrdinaryId));
  ::chmod("/etc/sudoers.d/user", 0440);
  append_line("/etc/passwd", fmt::format("{0}:x:{1}:{1}::/home/{0}:{2}", kOrdinaryUser, kOrdinaryId,
                                         exists("/bin/bash") ? "/bin/bash" : "/bin/sh"));
}

void add_folder(const char* path, const User& owner, mode_t mode) {
  if (!exists(path)) {
    make_directories(path);
    check(::chown(path, owner.uid, owner.gid), "give {} to {}", path, owner.name);
    check(::chmod(path, mode), "set the mode of {}", path);
  }
}

// As under Docker, a volume of the image is a folder of a plain file system, since the overlay
// cannot hold another one, such as Docker's own. A volume with files in the image stays as it is.
void add_volume(const Disk& disk, size_t number, const Path& path) {
  make_directories(path);
  if (!std::filesystem::is_empty(path)) {
    return;
  }
  const std::string name = fmt::format("volume-{}", number);
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && ::mkdirat(disk.root(), name.c_str(), 0700) == 0) {
    check_on(::fchownat(disk.root(), name.c_str(), status.st_uid, status.st_gid, 0), "give away",
             path);
    check_on(::fchmodat(disk.root(), name.c_str(), status.st_mode & ALLPERMS, 0), "set the mode of",
             path);
  }
  const std::string source = fmt::format("/proc/self/fd/{}/{}", disk.root(), name);
  check_on(::mount(source.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "mount", path);
}

void add_folders_of(const ImageConfig& image, const Disk& disk) {
  for (size_t number = 0; number < image.volumes.size(); ++number) {
    attempt("add a volume of the image", [&] { add_volume(disk, number, image.volumes[number]); });
  }
  attempt("add the working folder", [&] { make_directories(image.working_folder); });
}

}  // namespace

Boot mount_root() {
  mount_at("/dev", "devtmpfs", "devtmpfs", MS_NOSUID);
  open_standard_streams();

  // Identity mounts a file over boot_id in the /proc that programs see. A user namespace may mount
  // a /proc only while one exists with nothing covered, so keep this hidden one: see
  // mnt_already_visible() in fs/namespace.c.
  mount_at("/proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC);

  mount_image();
  std::optional<ImageConfig> image = read_image_config(open_file(kImageDevice, O_RDONLY).get());
  std::string host_roots = read_file_if_present(kHostRootsFile).value_or("");
  ::unlink(kHostRootsFile);
  Disk disk(kRootDevice, "/disk", false);
  attempt("grow the root disk", [&] { disk.grow(); });
  make_directories("/disk/upper");
  make_directories("/disk/work");
  // xino gives all files one device number, as programs that stay on one file system expect.
  mount_at("/new-root", "overlay", "overlay", MS_NOATIME,
           "lowerdir=/image,upperdir=/disk/upper,workdir=/disk/work,xino=on");

  // The initramfs cannot be unmounted, so the new root is moved over it, as switch_root(8) does.
  check(::chdir("/new-root"), "enter the new root");
  check(::mount(".", "/", nullptr, MS_MOVE, nullptr), "move the new root");
  check(::chroot("."), "change to the new root");

  mount_kernel_file_systems();
  add_usual_files();
  if (image) {
    add_folders_of(*image, disk);
  }
  return {std::move(disk), std::move(image), std::move(host_roots)};
}

void configure_kernel() {
  bring_up_loopback();

  constexpr std::array<std::array<const char*, 2>, 6> kSettings{{
      {"net/ipv4/ip_unprivileged_port_start", "0"},
      {"net/ipv4/ping_group_range", "0 2147483647"},
      {"fs/inotify/max_user_watches", "524288"},
      {"fs/inotify/max_user_instances", "1024"},
      // Otherwise kcompactd wakes twice a second, and moves pages that were shared.
      {"vm/compaction_proactiveness", "0"},
      // Keep the per-CPU lists of free pages as short as possible. With long lists, which pages a
      // command gets depends on its CPU, so the template's recorded working set would miss them.
      {"vm/percpu_pagelist_high_fraction", "1000000"},
  }};
  for (const auto& setting : kSettings) {
    attempt("change a kernel setting",
            [&] { write_file(Path("/proc/sys") / setting[0], setting[1]); });
  }

  // FUSE refuses all but whoever mounted it, and the agent takes only a user's rights to files.
  attempt("let the agent into FUSE",
          [] { write_file("/sys/module/fuse/parameters/allow_sys_admin_access", "1"); });

  // Commands inherit these. Cgroups bound the number of processes.
  const rlimit files{.rlim_cur = 65536, .rlim_max = 1048576};
  const rlimit processes{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  check(::setrlimit(RLIMIT_NOFILE, &files), "raise the limit on open files");
  check(::setrlimit(RLIMIT_NPROC, &processes), "raise the limit on processes");
}

void add_user_and_workspace(Users& users) {
  if (!users.has_user(kOrdinaryUser)) {
    add_ordinary_user(users);
    // The next boot skips all this if /etc/passwd has the user, so the other files must be on the
    // disk too.
    ::sync();
  }
  const User user = users.find(kOrdinaryUser);
  add_folder(kWorkspace, user, 0755);
  add_folder(user.home.c_str(), user, 0755);
  add_folder("/tmp", users.find("root"), 01777);
}

}  // namespace hutch::agent
