// What the library does for a program that lets go of a sandbox, forks, or is killed.

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "base/io.h"
#include "base/random.h"
#include "base/temporary_folder.h"
#include "tests/library/helpers.h"
#include "tests/unit/new_threads.h"

namespace hutch {
namespace {

bool is_alive(int pid) try {
  return read_file("/proc/" + std::to_string(pid) + "/stat").find(") Z") == std::string::npos;
} catch (const Error&) {
  // It may have been reaped, before the open or between that and the read.
  return ::kill(pid, 0) == 0 || errno != ESRCH;
}

size_t count_descriptors() {
  return list_folder("/proc/self/fd").size();
}

TEST_CASE("a sandbox that is let go keeps its processes, is listed, and opens by its name") {
  const size_t descriptors = count_descriptors();
  const NewThreads threads;
  SandboxOptions options = minimal();
  options.name = "../" + random_id();
  options.labels = {{"test", options.name}};
  {
    const auto home = open_home();
    auto sandbox = Sandbox::create(home, options);
    const int monitor = sandbox->footprint().monitor_pid;
    sandbox->processes().start({.shell = "read word; echo $word", .open_stdin = true, .id = "a"});
    CHECK(error_of([&] { Sandbox::create(home, options); }).code() == ErrorCode::kAlreadyExists);
    CHECK(error_of([&] { Sandbox::open(home, options.name); }).code() == ErrorCode::kConflict);
    CHECK(home->sandboxes(options.labels).at(0).state == SandboxState::kRunning);
    sandbox->fork(1, {.labels = {{"copy", "yes"}}, .ephemeral = true});
    sandbox.reset();
    REQUIRE(eventually([&] { return !is_alive(monitor); }));
    const std::vector<SandboxSummary> listed = home->sandboxes(options.labels);
    REQUIRE(listed.size() == 1);
    CHECK(listed[0].state == SandboxState::kPaused);
    CHECK(listed[0].name == options.name);
  }
  CHECK(count_descriptors() == descriptors);
  // A thread that has been joined stays listed for a moment, until the kernel has released it.
  REQUIRE(eventually([&] { return threads.count() == 0; }));

  const auto home = open_home();
  const auto sandbox = Sandbox::open(home, options.name);
  sandbox->set_labels({{"other", options.name}});
  sandbox->processes().write_stdin("a", "kept\n");
  CHECK(sandbox->processes().wait("a").out.bytes == "kept\n");
  const auto copy = sandbox->fork().front();
  CHECK((copy->name().empty() && copy->labels() == sandbox->labels()));
  CHECK(home->sandboxes(options.labels).empty());
  copy->stop();
  sandbox->stop();
  CHECK(error_of([&] { Sandbox::open(home, options.name); }).code() == ErrorCode::kSandboxNotFound);
}

TEST_CASE("a home collects its garbage by itself") {
  // In the shared home, the service might do it instead.
  const TemporaryFolder folder;
  const auto home = std::make_shared<Home>(HomeOptions{.path = folder.path()});
  REQUIRE(eventually([&] { return file_exists(folder.path() / "collected"); }));
  write_file(folder.path() / "layers/unused", "");
  make_private_directories(folder.path() / "snapshots/1");
  home->remove_snapshot("1");
  REQUIRE(eventually([&] { return !file_exists(folder.path() / "layers/unused"); }));
  CHECK(home->snapshot_ids().empty());
}

TEST_CASE(
    "a program that is killed takes its monitors and its locks with it, even if it has forked") {
  SandboxOptions kept = minimal();
  kept.name = random_id();
  kept.labels = {{"test", kept.name}};
  SandboxOptions ephemeral = kept;
  ephemeral.name.clear();
  ephemeral.ephemeral = true;
  Pipe told = make_pipe();
  Pipe test_goes_on = make_pipe();
  if (::fork() == 0) {
    test_goes_on.writer.reset();
    auto home = open_home();
    std::array sandboxes{Sandbox::create(home, kept), Sandbox::create(home, ephemeral)};
    sandboxes[0]->processes().run({.shell = "echo kept >file; sync"});
    // One worker lets go of its copies of the objects, and the other outlives the program.
    if (const pid_t worker = ::fork(); worker == 0) {
      sandboxes = {};
      home.reset();
      ::_exit(0);
    } else {
      ::waitpid(worker, nullptr, 0);
    }
    if (::fork() == 0) {
      wait_ready(test_goes_on.reader.get(), POLLIN, kNoDeadline);
      ::_exit(0);
    }
    const std::array monitors{sandboxes[0]->footprint().monitor_pid,
                              sandboxes[1]->footprint().monitor_pid};
    write_all(told.writer.get(), bytes_of(monitors));
    ::raise(SIGKILL);
  }
  told.writer.reset();
  std::array<int, 2> monitors{};
  read_exact(told.reader.get(), mutable_bytes_of(monitors));
  REQUIRE((monitors[0] > 0 && monitors[1] > 0));
  ::wait(nullptr);
  REQUIRE(eventually([&] { return !is_alive(monitors[0]) && !is_alive(monitors[1]); }));

  const auto home = open_home();
  REQUIRE(eventually([&] { return home->sandboxes(kept.labels).size() == 1; }));
  REQUIRE(eventually(
      [&] { return home->sandboxes(kept.labels).at(0).state == SandboxState::kCrashed; }));
  const auto sandbox = Sandbox::open(home, kept.name);
  CHECK(error_of([&] { output_of(*sandbox, "true"); }).code() == ErrorCode::kSandboxCrashed);
  sandbox->wake();
  CHECK(output_of(*sandbox, "cat file") == "kept\n");
  sandbox->stop();
}

}  // namespace
}  // namespace hutch
