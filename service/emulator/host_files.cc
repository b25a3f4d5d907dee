#include "service/emulator/host_files.h"

#include <sys/stat.h>

#include "base/format.h"
#include "http/tls.h"

namespace hutch::emulator {
namespace {

namespace fs = std::filesystem;

bool is_readable(const Path& file) {
  return ::access(file.c_str(), R_OK) == 0;
}

}  // namespace

Path path_on_emulated_host(const Path& file) {
  return "/run/real-machine" / file.lexically_normal().relative_path();
}

// The "newc" format of Linux's Documentation/driver-api/early-userspace/buffer-format.rst.
void HostFiles::add_entry(std::string_view name, mode_t mode, std::string_view contents) {
  const auto pad = [&] { archive_.append(-archive_.size() % 4, '\0'); };
  archive_ += fmt::format("070701{0:08x}{1:08x}{0:016x}{2:08x}{0:08x}{3:08x}{0:032x}{4:08x}{0:08x}",
                          0, mode, 1, contents.size(), name.size() + 1);
  archive_.append(name).push_back('\0');
  pad();
  archive_ += contents;
  pad();
}

void HostFiles::add(const Path& path, std::string_view contents, mode_t permissions) {
  add_entry(path.relative_path().native(), S_IFREG | permissions, contents);
}

void HostFiles::add_system_settings() {
  add("/etc/passwd",
      "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n"
      "nobody:x:65534:65534::/:/bin/false\n");
  add("/etc/group", "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n");
  add("/etc/nsswitch.conf", "hosts: files dns\n");
  for (const char* file : {"/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
                           "/etc/protocols", "/etc/services"}) {
    if (is_readable(file)) {
      add(file, read_file(file));
    }
  }
  if (const std::optional<Path> roots = http::system_roots_file(); roots && is_readable(*roots)) {
    add("/etc/ssl/certs/ca-certificates.crt", read_file(*roots));
  }
  add_alternatives();
}

// Programs such as awk are links through this folder. Most of its entries are for manual pages.
void HostFiles::add_alternatives() {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator("/etc/alternatives", missing)) {
    const Path target = fs::read_symlink(entry, missing);
    if (!target.empty() && !target.native().starts_with("/usr/share/")) {
      add_entry(entry.path().relative_path().native(), S_IFLNK | 0777, target.native());
    }
  }
}

std::string HostFiles::archive() && {
  add_entry("TRAILER!!!", 0, "");
  return std::move(archive_);
}

}  // namespace hutch::emulator
