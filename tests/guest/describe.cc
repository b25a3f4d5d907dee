// Prints all that a container can see of its image, so that two runtimes can be compared.
//   describe self    the user, the groups, the working folder and the environment
//   describe files   each file on the root's file system, one to a line

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

void describe_self() {
  std::vector<gid_t> groups(64);
  groups.resize(::getgroups(static_cast<int>(groups.size()), groups.data()));
  groups.push_back(::getegid());
  std::cout << "uid=" << ::geteuid() << "\ngid=" << ::getegid() << "\ngroups=";
  for (const gid_t group : std::set(groups.begin(), groups.end())) {
    std::cout << group << ' ';
  }
  std::cout << "\ncwd=" << fs::current_path().native() << '\n';
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::cout << *entry << '\n';
  }
}

void describe_xattrs(const fs::path& path) {
  std::string list(4096, '\0');
  list.resize(std::max<ssize_t>(::llistxattr(path.c_str(), list.data(), list.size()), 0));
  std::istringstream listed(list);
  std::set<std::string> names;
  for (std::string name; std::getline(listed, name, '\0');) {
    names.insert(name);
  }
  for (const std::string& name : names) {
    std::string value(4096, '\0');
    value.resize(::lgetxattr(path.c_str(), name.c_str(), value.data(), value.size()));
    std::cout << ' ' << name << '=' << std::hash<std::string>()(value);
  }
}

void describe_file(const fs::path& path) {
  struct stat status{};
  ::lstat(path.c_str(), &status);
  std::cout << path.native() << '\t' << std::oct << status.st_mode << std::dec << ' '
            << status.st_uid << ':' << status.st_gid;
  if (S_ISREG(status.st_mode)) {
    std::ostringstream contents;
    contents << std::ifstream(path).rdbuf();
    std::cout << ' ' << status.st_size << ' ' << status.st_mtim.tv_sec << ' '
              << std::hash<std::string>()(contents.str());
  } else if (S_ISLNK(status.st_mode)) {
    std::cout << ' ' << fs::read_symlink(path).native();
  } else if (!S_ISDIR(status.st_mode)) {
    std::cout << ' ' << major(status.st_rdev) << ',' << minor(status.st_rdev);
  }
  describe_xattrs(path);
  std::cout << '\n';
}

void describe_files() {
  const std::set<fs::path> mounted{"/dev", "/proc", "/run", "/sys"};
  for (auto each = fs::recursive_directory_iterator("/"); each != fs::end(each); ++each) {
    if (mounted.contains(each->path())) {
      each.disable_recursion_pending();
    } else {
      describe_file(each->path());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "files") {
    describe_files();
  } else {
    describe_self();
  }
}
