// One of several processes that share the home in HUTCH_HOME, and use its sandboxes at random. It
// prints how often it opened a sandbox and how often it met a conflict, or else fails.
//
//   sharer SEED ROUNDS FOLDER
//
// FOLDER records each sandbox's expected count, and whether a process has that sandbox open.

#include <algorithm>
#include <iostream>
#include <random>
#include <thread>

#include "base/fail.h"
#include "base/file.h"
#include "hutch/processes.h"
#include "hutch/sandbox.h"

namespace hutch {
namespace {

constexpr int kMostSandboxes = 4;
constexpr const char* kPrefix = "shared";

// The count is only in the guest's memory.
void count_and_pause(Sandbox& sandbox, const Path& folder, int times) {
  const Path holder = folder / (sandbox.id() + ".held");
  const Path truth = folder / sandbox.id();
  open_file(holder, O_WRONLY | O_CREAT | O_EXCL);
  open_file(truth, O_WRONLY | O_CREAT);
  for (; times > 0; --times) {
    write_file(truth, read_file(truth) + "+");
    const Command count{.shell = "printf + >>/dev/shm/count; cat /dev/shm/count"};
    if (sandbox.processes().run(count).out.bytes != read_file(truth)) {
      fail(ErrorCode::kInternal, "sandbox {} has lost its count", sandbox.id());
    }
    sandbox.pause();
  }
  std::filesystem::remove(holder);
}

void share(unsigned seed, int rounds, const Path& folder) {
  std::mt19937 random(seed);
  const auto home = std::make_shared<Home>(HomeOptions{
      .path = default_home_path(),
      .assets = Assets::in(executable_directory() / "../.."),
      .id_prefix = kPrefix,
  });
  int held = 0;
  int conflicts = 0;
  while (held < rounds) {
    std::vector<std::string> ids = home->sandbox_ids();
    std::ranges::shuffle(ids, random);
    const auto is_shared = [](const std::string& id) { return id.starts_with(kPrefix); };
    if (std::ranges::count_if(ids, is_shared) < kMostSandboxes && random() % 4 == 0) {
      const Shape shape{.cpus = 1, .memory = 256 * kMiB, .image = "minimal"};
      count_and_pause(*Sandbox::create(home, {.shape = shape}), folder, 1);
      ++held;
    }
    for (const std::string& id : ids) {
      try {
        const std::shared_ptr<Sandbox> sandbox = Sandbox::open(home, id);
        if (is_shared(id) && sandbox->status().state != SandboxState::kPaused) {
          fail(ErrorCode::kInternal, "sandbox {} was not left paused", id);
        }
        if (is_shared(id) && held < rounds && random() % 2 == 0) {
          count_and_pause(*sandbox, folder, 1 + static_cast<int>(random() % 2));
          ++held;
        }
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kConflict) {
          throw;
        }
        ++conflicts;
      }
    }
    home->collect_garbage();
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 400));
  }
  std::cout << held << ' ' << conflicts << '\n';
}

}  // namespace
}  // namespace hutch

int main(int /*argc*/, char** argv) try {
  hutch::share(std::stoi(argv[1]), std::stoi(argv[2]), argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
