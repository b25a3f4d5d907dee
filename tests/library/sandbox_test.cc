// hutch::Sandbox with real guests, and with no service or database.

#include "hutch/sandbox.h"

#include <csignal>
#include <future>

#include "base/random.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "tests/library/helpers.h"

namespace hutch {
namespace {

TEST_CASE("a sandbox runs commands and keeps files") {
  const auto sandbox = Sandbox::create(open_home(), minimal());
  CHECK(output_of(*sandbox, "uname -r").ends_with("-hutch\n"));
  CHECK(output_of(*sandbox, "hostname") == sandbox->id() + "\n");

  sandbox->files().write("notes/a.txt", "hello");
  CHECK(output_of(*sandbox, "cat /workspace/notes/a.txt") == "hello");

  sandbox->stop();
  CHECK(error_of([&] { output_of(*sandbox, "true"); }).code() == ErrorCode::kSandboxStopped);
}

TEST_CASE("a paused sandbox wakes for another supervisor, with its processes") {
  auto sandbox = Sandbox::create(open_home(), minimal());
  const std::string id = sandbox->id();
  sandbox->processes().start({.shell = "read word; echo got $word", .open_stdin = true, .id = "a"});
  sandbox->pause();
  sandbox.reset();

  sandbox = Sandbox::open(open_home(), id);
  CHECK(sandbox->status().state == SandboxState::kPaused);
  sandbox->processes().write_stdin("a", "up\n");
  CHECK(sandbox->processes().wait("a").out.bytes == "got up\n");
  sandbox->stop();
}

TEST_CASE("status() waits for no monitor, and tend() finishes a crash") {
  const auto sandbox = Sandbox::create(open_home(), minimal());
  int runs = 0;
  sandbox->set_hooks({.after_run = [&](const RunUsage&) { ++runs; }});
  const int monitor = sandbox->footprint().monitor_pid;
  REQUIRE(monitor > 0);

  ::kill(monitor, SIGSTOP);
  CHECK(sandbox->status().state == SandboxState::kRunning);
  CHECK(sandbox->footprint().private_memory > 0);

  ::kill(monitor, SIGKILL);
  REQUIRE(eventually([&] { return sandbox->status().state == SandboxState::kCrashed; }));
  CHECK(sandbox->status().needs_tending);
  CHECK(runs == 0);
  sandbox->tend();
  CHECK(runs == 1);
  sandbox->stop();
}

TEST_CASE("a sandbox gets a placeholder for a secret of its home") {
  const auto home = open_home();
  SandboxOptions options = minimal();
  options.network = network::Settings{.secrets = {"TOKEN"}, .secret_scope = "library"};
  CHECK(error_of([&] { Sandbox::create(home, options); }).code() == ErrorCode::kNotFound);

  home->secrets().set("library", "TOKEN", "the-real-value", {"api.example.com"});
  const auto sandbox = Sandbox::create(home, options);
  const std::string placeholder = output_of(*sandbox, "echo $TOKEN");
  CHECK(placeholder.size() > 1);
  CHECK(placeholder.find("the-real-value") == std::string::npos);
  sandbox->stop();
  home->secrets().remove("library", "TOKEN");
}

TEST_CASE("forks outlive their parent and its garbage") {
  const auto home = open_home();
  const auto parent = Sandbox::create(home, minimal());
  output_of(*parent, "echo on disk > file; echo in memory > /dev/shm/file");
  const auto copies = parent->fork(2);
  output_of(*parent, "rm file");
  parent->stop();
  home->collect_garbage();

  for (const auto& copy : copies) {
    copy->pause();
    CHECK(output_of(*copy, "cat file /dev/shm/file") == "on disk\nin memory\n");
    copy->stop();
  }
}

TEST_CASE("a sandbox from a snapshot has its shape and its network, or is refused") {
  const auto home = open_home();
  SandboxOptions closed = minimal();
  closed.network = network::Settings{.mode = network::Mode::kNone};
  const auto original = Sandbox::create(home, closed);
  const std::string snapshot = original->snapshot();
  original->stop();

  const SandboxOptions smaller{.shape = {.memory = 128 * kMiB}, .snapshot_id = snapshot};
  CHECK(mentions(error_of([&] { Sandbox::create(home, smaller); }), "memory 256 MiB"));
  const auto copy = Sandbox::create(home, {.snapshot_id = snapshot});
  CHECK(copy->network().settings.mode == network::Mode::kNone);
  copy->stop();
  home->remove_snapshot(snapshot);
}

TEST_CASE("compaction changes nothing that the guest can see") {
  const auto home = open_home();
  const auto sandbox = Sandbox::create(home, minimal());
  std::string expected;
  for (int round = 0; round < 8; ++round) {
    const std::string line = random_id();
    output_of(*sandbox, "echo " + line + " | tee -a file >> /dev/shm/file");
    expected += line + "\n";
    sandbox->pause();
  }
  const uint64_t before = sandbox->status().stored_bytes;
  sandbox->compact();
  CHECK(sandbox->status().stored_bytes < before);
  home->collect_garbage();

  CHECK(output_of(*sandbox, "sudo sysctl -qw vm.drop_caches=3; cat file") == expected);
  CHECK(output_of(*sandbox, "cat /dev/shm/file") == expected);
  sandbox->stop();
}

TEST_CASE("a volume passes from one sandbox to the next") {
  const auto home = open_home();
  SandboxOptions options = minimal();
  options.volumes = {{.volume_id = home->create_volume(kGiB), .path = "/data"}};

  const auto writer = Sandbox::create(home, options);
  output_of(*writer, "echo one > /data/file");
  CHECK(error_of([&] { Sandbox::create(home, options); }).code() == ErrorCode::kVolumeInUse);
  const auto copy = writer->fork().front();
  CHECK(output_of(*copy, "ls /data").empty());
  copy->stop();
  writer->pause();
  output_of(*writer, "echo two >> /data/file");
  writer->stop();

  options.volumes.front().read_only = true;
  const auto reader = Sandbox::create(home, options);
  CHECK(output_of(*reader, "cat /data/file") == "one\ntwo\n");
  reader->stop();
  home->remove_volume(options.volumes.front().volume_id);
}

TEST_CASE("many threads each have a sandbox") {
  const auto home = open_home();
  std::vector<std::future<std::string>> answers;
  answers.reserve(4);
  for (int number = 0; number < 4; ++number) {
    answers.push_back(std::async(std::launch::async, [&home, number] {
      const auto sandbox = Sandbox::create(home, minimal());
      const Command command{.argv = {"echo", std::to_string(number)}};
      const CommandResult result = sandbox->processes().run(command);
      sandbox->stop();
      return result.out.bytes;
    }));
  }
  for (int number = 0; number < 4; ++number) {
    CHECK(answers.at(number).get() == std::to_string(number) + "\n");
  }
}

}  // namespace
}  // namespace hutch
