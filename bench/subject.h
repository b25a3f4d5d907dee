#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace hutch::bench {

// A command, and what it must print. A time counts only with the right answer.
struct Probe {
  std::vector<std::string> argv;
  std::string output;
};

// What a running machine costs its host.
struct Footprint {
  uint64_t private_memory = 0;
  uint64_t page_faults = 0;
};

// One machine under measurement. Destroying it ends the machine.
class Guest {
 public:
  virtual ~Guest() = default;

  // Returns the standard output, and throws unless the command succeeds.
  virtual std::string run(const std::vector<std::string>& argv) = 0;

  virtual void write_file(const std::string& path, std::string_view contents) = 0;
  virtual std::string read_file(const std::string& path) = 0;

  // Returns the bytes that it wrote.
  virtual uint64_t pause() = 0;
  virtual void wake() = 0;
  virtual std::vector<std::unique_ptr<Guest>> fork(int count) = 0;

  virtual Footprint footprint() = 0;
};

// What is measured: a way to get machines of one image and shape. Safe from many threads.
// The scenarios know nothing else, so that another monitor can be put through the same ones.
class Subject {
 public:
  virtual ~Subject() = default;

  // The quickest way that it has.
  virtual std::unique_ptr<Guest> create() = 0;
  virtual std::unique_ptr<Guest> boot() = 0;
};

}  // namespace hutch::bench
