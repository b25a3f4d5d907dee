#include "guest-agent/machine/identity.h"

#include <linux/random.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/machine/console.h"
#include "guest-agent/protocol/messages.h"

namespace hutch::agent {
namespace {

Fd cover_in_memory(const Path& path, mode_t mode) {
  const Path copy = Path("/run/hutch") / path.filename();
  make_directories(copy.parent_path());
  Fd file = open_file(copy, O_RDWR | O_CREAT, mode);
  attempt("cover a file", [&] {
    check(::mount(copy.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "mount over {}",
          path.native());
  });
  return file;
}

std::string contents_of(const Fd& file) {
  std::string text(file_size(file.get()), '\0');
  read_at(file.get(), 0, to_mutable_bytes(text));
  return text;
}

void set_contents(const Fd& file, std::string_view text) {
  write_at(file.get(), 0, to_bytes(text));
  if (file_size(file.get()) != text.size()) {
    resize_file(file.get(), text.size());
  }
}

// /etc/hosts and /etc/hostname are the user's to edit or replace, so they are opened each time.
// Writing in place needs no room on the disk.
Fd open_in_etc(const char* path) {
  return open_file(path, O_RDWR | O_CREAT | O_NONBLOCK, 0644);
}

// sudo and many other programs look the host name up, and would otherwise wait for DNS. Lines that
// the user added stay.
std::string with_host_name(std::string hosts, std::string_view name) {
  constexpr std::string_view kMark = " # this sandbox\n";
  if (hosts.find("localhost") == std::string::npos) {
    hosts.insert(0, "127.0.0.1 localhost\n::1 localhost\n");
  }
  const std::string line = fmt::format("127.0.1.1 {}{}", name, kMark);
  const size_t mark = hosts.find(kMark);
  if (mark == std::string::npos) {
    return hosts + (hosts.ends_with('\n') ? "" : "\n") + line;
  }
  const size_t start = hosts.rfind('\n', mark) + 1;
  return hosts.replace(start, mark + kMark.size() - start, line);
}

// A version 4 UUID, in the form of the kernel's own boot id.
std::string random_uuid_line() {
  std::array<uint8_t, 16> bytes{};
  fill_random(mutable_bytes_of(bytes));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  std::string text = to_hex(bytes_of(bytes));
  for (const size_t position : {8, 13, 18, 23}) {
    text.insert(position, 1, '-');
  }
  return text + '\n';
}

bool is_host_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.';
  };
  return name.size() <= HOST_NAME_MAX && std::ranges::all_of(name, is_allowed);
}

}  // namespace

Identity::Identity()
    : random_(open_file("/dev/urandom", O_WRONLY)),
      // The kernel makes its boot id at the first read, and has no way to change it.
      boot_id_(cover_in_memory("/proc/sys/kernel/random/boot_id", 0444)) {
  attempt("make /etc", [] { make_directories("/etc"); });
  set_host_name("sandbox");
  publish_host_name();
}

// The VM generation ID makes the kernel reseed too, but asynchronously, so a command could run
// first.
void Identity::reseed(std::string_view seed) const {
  struct {
    int entropy_bits = Prepare::kSeedSize * CHAR_BIT;
    int size = Prepare::kSeedSize;
    std::array<char, Prepare::kSeedSize> bytes{};
  } pool;
  if (seed.size() != pool.bytes.size()) {
    fail(ErrorCode::kInvalidArgument, "a seed must have {} bytes", pool.bytes.size());
  }
  std::ranges::copy(seed, pool.bytes.begin());
  check(::ioctl(random_.get(), RNDADDENTROPY, &pool), "add entropy");
  check(::ioctl(random_.get(), RNDRESEEDCRNG), "reseed the kernel's generator");
}

bool Identity::set_sandbox_id(const std::string& host_name) {
  if (host_name.empty() || host_name == host_name_) {
    return false;
  }
  set_host_name(host_name);
  attempt("write the boot id", [&] { set_contents(boot_id_, random_uuid_line()); });
  return true;
}

void Identity::set_host_name(const std::string& name) {
  if (!is_host_name(name)) {
    fail(ErrorCode::kInvalidArgument, "{} is not a host name", quote(name));
  }
  check(::sethostname(name.data(), name.size()), "set the host name");
  host_name_ = name;
  is_published_ = false;
}

void Identity::publish_host_name() {
  if (std::exchange(is_published_, true)) {
    return;
  }
  attempt("write the host name", [&] {
    const Fd hosts = open_in_etc("/etc/hosts");
    set_contents(hosts, with_host_name(contents_of(hosts), host_name_));
    set_contents(open_in_etc("/etc/hostname"), host_name_ + "\n");
  });
}

}  // namespace hutch::agent
