#include "bench/this_machine.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <future>

#include "base/file.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/monitor/footprint.h"

namespace hutch::bench {
namespace {

// Several threads, because a start uses several CPUs, and one thread would miss a busy neighbour.
constexpr int kMaxReferenceThreads = 4;

void do_reference_work() {
  const Fd file = make_memory_file("");
  std::array<uint64_t, 512> page{};
  uint64_t state = 1;
  for (int written = 0; written < 2048; ++written) {
    for (uint64_t& word : page) {
      word = state = state * 6364136223846793005 + 1;
    }
    write_all(file.get(), bytes_of(page));
  }
}

}  // namespace

http::Json describe_this_machine() {
  return http::Json::Object{
      {"cpuModel", cpu_model_in(read_file("/proc/cpuinfo"))},
      {"cores", ::get_nprocs()},
      {"memory", status_field(read_file("/proc/meminfo"), "MemTotal:") * kKiB},
      {"kernel", trim(read_file("/proc/sys/kernel/osrelease"))}};
}

std::string_view cpu_model_in(std::string_view cpuinfo) {
  for (const std::string_view line : split(cpuinfo, '\n')) {
    if (line.starts_with("model name")) {
      return trim(line.substr(line.find(':') + 1));
    }
  }
  return "unknown";
}

Clock::duration time_reference_work() {
  const Clock::time_point start = Clock::now();
  std::vector<std::future<void>> threads(std::min(::get_nprocs(), kMaxReferenceThreads));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, do_reference_work);
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
  return Clock::now() - start;
}

}  // namespace hutch::bench
