// Ten sandboxes from ten threads, with no service.
//
//   c++ -std=c++20 sandboxes.cc $(pkg-config --cflags --libs hutch) && ./a.out

#include <hutch/hutch.h>

#include <future>
#include <iostream>
#include <vector>

namespace {

std::string square(const std::shared_ptr<hutch::Home>& home, int number) {
  const hutch::Shape shape{.cpus = 1, .memory = 256 * hutch::kMiB, .image = "minimal"};
  const auto sandbox = hutch::Sandbox::create(home, {.shape = shape});
  sandbox->files().write("number", std::to_string(number));
  sandbox->processes().run({.shell = "n=$(cat number); echo $((n * n)) >square"});

  // A copy of a paused sandbox has all that it had.
  sandbox->pause();
  const auto copy = sandbox->fork().front();
  sandbox->stop();

  std::string names;
  for (hutch::FileListing listing = copy->files().list("."); const auto file = listing.next();) {
    names += file->path + " ";
  }
  const std::string answer = copy->files().read("square");
  copy->stop();
  return names + answer;
}

}  // namespace

int main() {
  try {
    const auto home =
        std::make_shared<hutch::Home>(hutch::HomeOptions{.path = hutch::default_home_path()});
    std::vector<std::future<std::string>> answers;
    for (int number = 1; number <= 10; ++number) {
      answers.push_back(std::async(std::launch::async, square, home, number));
    }
    for (std::future<std::string>& answer : answers) {
      std::cout << answer.get();
    }
  } catch (const hutch::Error& error) {
    std::cerr << hutch::error_code_name(error.code()) << ": " << error.what() << "\n";
    return 1;
  }
}
