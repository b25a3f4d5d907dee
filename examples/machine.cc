// A bare machine in this process, which runs one shell line and ends.
//
//   c++ -std=c++20 machine.cc $(pkg-config --cflags --libs hutch) && ./a.out

#include <hutch/hutch.h>

#include <iostream>

int main() {
  using namespace std::chrono_literals;
  try {
    const hutch::Assets assets = hutch::Assets::installed();
    const hutch::MachineOptions options{
        .memory = 128 * hutch::kMiB,
        .kernel = assets.kernel,
        .arguments = R"(quiet root=/dev/vda init=/bin/sh -- -c "uname -r; reboot -f")",
        .drives = {{.path = assets.image("minimal"), .read_only = true}},
    };
    hutch::Machine machine(options, [](std::string_view output) { std::cout << output; });
    const std::optional<hutch::MachineEnd> end = machine.wait(5min);
    std::cout << (end ? end->reason : "it is still running") << "\n";
    return end && end->is_orderly ? 0 : 1;
  } catch (const hutch::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
