// A code judge. It prepares one sandbox, and runs each submission in a fork of its own.
//
//   c++ -std=c++20 judge.cc $(pkg-config --cflags --libs hutch) -o judge && ./judge problem
//
// The folder has `input`, the `expected` output, and Python programs in submissions/. Each verdict
// is printed, and written to verdicts/. Kill the judge at any time: the forks run on without it,
// and when it is started again it takes them up.

#include <hutch/hutch.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <iostream>
#include <iterator>
#include <sstream>
#include <syncstream>
#include <thread>

namespace {

namespace fs = std::filesystem;
using SandboxPtr = std::shared_ptr<hutch::Sandbox>;

std::string read(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw std::runtime_error("cannot read " + file.string());
  }
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

class Judge {
 public:
  explicit Judge(const fs::path& problem) : problem_(fs::canonical(problem)) {
    fs::create_directory(problem_ / "verdicts");
  }

  void run() {
    const SandboxPtr prepared = prepare();
    const std::vector<fs::path> submissions(fs::directory_iterator(problem_ / "submissions"), {});
    std::atomic<size_t> next = 0;
    std::vector<std::future<void>> workers(std::thread::hardware_concurrency());
    for (std::future<void>& worker : workers) {
      worker = std::async(std::launch::async, [&] {
        for (size_t index = next++; index < submissions.size(); index = next++) {
          judge(*prepared, submissions[index]);
        }
      });
    }
    for (std::future<void>& worker : workers) {
      worker.get();
    }
    prepared->stop();
  }

 private:
  // The sandbox for this purpose that an earlier run of the judge left, or null.
  SandboxPtr take_up(const std::string& purpose) const {
    for (const hutch::SandboxSummary& left :
         home_->sandboxes({{"problem", problem_}, {"purpose", purpose}})) {
      std::osyncstream(std::cerr) << "taking up the sandbox for " << purpose << "\n";
      return hutch::Sandbox::open(home_, left.id);
    }
    return nullptr;
  }

  SandboxPtr prepare() const {
    SandboxPtr sandbox = take_up("forking");
    if (!sandbox) {
      sandbox = hutch::Sandbox::create(
          home_,
          {.network = std::nullopt, .labels = {{"problem", problem_}, {"purpose", "forking"}}});
    }
    if (sandbox->status().state != hutch::SandboxState::kPaused) {
      sandbox->wake();
      sandbox->files().write("input", read(problem_ / "input"));
      // A fork of a paused sandbox has nothing to save first.
      sandbox->pause();
    }
    return sandbox;
  }

  void judge(hutch::Sandbox& prepared, const fs::path& submission) const {
    const std::string name = submission.filename();
    const fs::path verdict_file = problem_ / "verdicts" / name;
    SandboxPtr sandbox = take_up("submissions/" + name);
    if (!fs::exists(verdict_file)) {
      if (!sandbox) {
        sandbox = prepared.fork(1, {.labels = {{"purpose", "submissions/" + name}}}).front();
      }
      // It has crashed if the host went down.
      sandbox->wake();
      sandbox->files().write("main.py", read(submission));
      // The id makes this join the command if it has been started already. `nobody` has no sudo.
      const hutch::CommandResult result = sandbox->processes().run(
          {
              .shell = "python3 main.py <input",
              .user = "nobody",
              .timeout_ms = 60'000,
              .id = "submission",
              .limits = {.memory = 64 * hutch::kMiB, .cpu_time_ms = 10'000, .processes = 16},
          },
          {}, {}, hutch::GuestProcesses::OnStop::kLeaveRunning);
      record(verdict_file, result);
    }
    if (sandbox) {
      sandbox->stop();
    }
  }

  void record(const fs::path& file, const hutch::CommandResult& result) const {
    const hutch::ExitStatus& exit = result.exit;
    const char* const verdict =
        exit.timed_out                                                        ? "time limit"
        : exit.out_of_memory                                                  ? "memory limit"
        : exit.code != 0                                                      ? "error"
        : words_of(result.out.bytes) != words_of(read(problem_ / "expected")) ? "wrong answer"
                                                                              : "accepted";
    const fs::path draft = problem_ / (".verdict-" + file.filename().string());
    std::ofstream stream(draft);
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    stream << verdict << std::endl;
    fs::rename(draft, file);
    std::osyncstream(std::cout) << file.filename().string() << ": " << verdict << ", "
                                << exit.usage.value().cpu_time_ns / 1'000'000 << " ms, "
                                << exit.usage.value().peak_memory / hutch::kMiB << " MiB"
                                << std::endl;
  }

  const fs::path problem_;
  const std::shared_ptr<hutch::Home> home_ = std::make_shared<hutch::Home>(hutch::HomeOptions{
      .path = hutch::default_home_path(), .monitor_lifetime = hutch::MonitorLifetime::kDetached});
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    throw std::runtime_error("usage: judge FOLDER");
  }
  Judge(argv[1]).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
