#include "hutch/home.h"

#include <sys/eventfd.h>

#include "base/temporary_folder.h"
#include "sandbox/images.h"
#include "sandbox/monitor/monitor_process.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

TEST_CASE("a home stores, rotates and removes secrets by scope") {
  const TemporaryFolder folder;
  const Home home({.path = folder.path()});
  network::Secrets& secrets = home.secrets();
  const std::vector<std::string> hosts{"api.example.com"};

  secrets.set("ann", "TOKEN", "the first value", hosts);
  CHECK(secrets.set("ann", "TOKEN", "the second value", {}).hosts == hosts);
  CHECK(Home({.path = folder.path()}).secrets().list("ann").at(0).key == "TOKEN");
  CHECK(secrets.list("bob").empty());

  secrets.remove("ann", "TOKEN");
  CHECK(secrets.list("ann").empty());
  CHECK(error_of([&] { secrets.remove("ann", "TOKEN"); }).code() == ErrorCode::kNotFound);
}

// In the rest, error_of() lets a std::filesystem_error through, which fails the test.

TEST_CASE("a home with no path is refused") {
  CHECK(error_of([] { const Home home({}); }).code() == ErrorCode::kInvalidArgument);
}

TEST_CASE("an image that cannot be put in place is an Error") {
  const TemporaryFolder folder;
  const Path built_in = folder.path() / "built-in";
  const Home home({.path = folder.path(), .assets = {.images = built_in}});
  SECTION("the folder of built-in images cannot be searched") {
    std::filesystem::create_symlink(built_in, built_in);
  }
  SECTION("a folder has the image's name") {
    make_private_directories(folder.path() / "images/mine.erofs");
  }
  const auto write_magic = [](int file) {
    write_at(file, 1024, to_bytes("\xe2\xe1\xf5\xe0"));
    resize_file(file, 4096);
  };
  CHECK(mentions(error_of([&] { add_image_file(home, "mine", write_magic); }), "mine.erofs"));
}

TEST_CASE("a monitor's log gives a reason and a console, and a long one is cut") {
  const TemporaryFolder temporary;
  const RunFolder folder(temporary.path());
  CHECK_FALSE(read_monitor_log(folder));

  write_file(folder.monitor_log(), "the guest rebooted\nfirst\nlast\n");
  CHECK(read_monitor_log(folder).value().console == "first\nlast\n");
  CHECK(read_end_reason(folder) == "the guest rebooted (console: last)");

  write_file(folder.monitor_log(), std::string(1000, 'r') + "\n" + std::string(kMiB, 'c'));
  const MonitorLog log = read_monitor_log(folder).value();
  CHECK(log.reason == std::string(300, 'r'));
  CHECK(log.console.size() < 64 * kKiB);
}

TEST_CASE("a monitor whose socket has been deleted is an Error") {
  const TemporaryFolder temporary;
  const RunFolder folder(temporary.path());
  Reaper reaper;
  const auto watch = [&] {
    return MonitorProcess({.pidfd = Fd(::eventfd(0, EFD_CLOEXEC))}, CgroupLimits::of_process({}, 0),
                          CloseOnFork(), folder, reaper);
  };
  CHECK(error_of(watch).code() == ErrorCode::kFileNotFound);

  write_file(folder.control_socket(), "");
  MonitorProcess process = watch();
  remove_file(folder.control_socket());
  CHECK(error_of([&] { process.restart_duration(); }).code() == ErrorCode::kFileNotFound);
}

}  // namespace
}  // namespace hutch
