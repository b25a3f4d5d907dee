#include "base/io.h"
#include "guest-agent/processes/capture.h"
#include "guest-agent/processes/input_writer.h"
#include "tests/unit/catch.h"
#include "tests/unit/guest-agent/rig.h"

namespace hutch::agent {
namespace {

constexpr size_t kHalf = kKeptOutputSize / 2;

std::string kept_from(const OutputBuffer& buffer, uint64_t offset) {
  std::string kept;
  for (auto piece = buffer.read(offset); !piece.bytes.empty();
       piece = buffer.read(piece.offset + piece.bytes.size())) {
    kept += piece.bytes;
  }
  return kept;
}

Pipe nonblocking_pipe() {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.reader.get());
  set_nonblocking(pipe.writer.get());
  return pipe;
}

void settle(EventLoop& loop) {
  while (loop.run_once(std::chrono::milliseconds(0))) {
  }
}

// Writes until the pipe stays full, and returns how much it took.
size_t fill(EventLoop& loop, int pipe, std::string_view bytes) {
  size_t written = 0;
  while (written < bytes.size()) {
    const ssize_t count = ::write(pipe, bytes.data() + written, bytes.size() - written);
    if (count < 0) {
      break;
    }
    written += count;
    settle(loop);
  }
  return written;
}

TEST_CASE("a buffer keeps the head and the tail, however the bytes arrive") {
  const size_t size =
      GENERATE(size_t{0}, 10, kHalf, kHalf + 1, 2 * kHalf, 2 * kHalf + 1, 7 * kHalf);
  const size_t step = GENERATE(size_t{4099}, 3 * kHalf);
  const std::string stream = random_bytes(size, 1);
  OutputBuffer buffer;
  for (size_t offset = 0; offset < size; offset += step) {
    buffer.append(std::string_view(stream).substr(offset, step));
  }
  const bool is_cut = size > kKeptOutputSize;
  const std::string kept = is_cut ? stream.substr(0, kHalf) + stream.substr(size - kHalf) : stream;
  CHECK((kept_from(buffer, 0) == kept));
  CHECK(kept_from(buffer, size - size / 1000) == stream.substr(size - size / 1000));
  CHECK(buffer.size() == size);
  CHECK(buffer.memory_size() == kept.size());
}

TEST_CASE("a reader holds a process back, and gets all that it wrote before its exit") {
  EventLoop loop;
  Pipe pipe = nonblocking_pipe();
  Capture capture(loop, std::move(pipe.reader), [] {});
  capture.set_slowest_reader(0);

  const std::string stream = random_bytes(3 * kKeptOutputSize, 1);
  const size_t written = fill(loop, pipe.writer.get(), stream);
  CHECK(capture.buffer().size() == kKeptOutputSize);
  CHECK(written > kKeptOutputSize);

  pipe.writer.reset();
  capture.end_with_pending();
  CHECK_FALSE(capture.has_ended());
  std::string read = kept_from(capture.buffer(), 0);
  capture.set_slowest_reader(read.size());
  read += kept_from(capture.buffer(), read.size());
  CHECK(capture.has_ended());
  CHECK((read == stream.substr(0, written)));
}

TEST_CASE("a writer that outlives the process is neither waited for nor blocked") {
  EventLoop loop;
  Pipe pipe = nonblocking_pipe();
  Capture capture(loop, std::move(pipe.reader), [] {});
  write_all(pipe.writer.get(), to_bytes("up"));
  capture.end_with_pending();
  CHECK(capture.has_ended());

  const std::string later(2 * kKeptOutputSize, 'x');
  CHECK(fill(loop, pipe.writer.get(), later) == later.size());
  CHECK(kept_from(capture.buffer(), 0) == "up");
  pipe.writer.reset();
  settle(loop);
}

TEST_CASE("input is written as it is read, and ends after its last byte") {
  EventLoop loop;
  Pipe pipe = nonblocking_pipe();
  InputWriter writer(loop, std::move(pipe.writer), false, [] {});
  const std::string input = random_bytes(kPieceSize, 1);
  writer.write(input);
  writer.finish();
  CHECK_FALSE(writer.is_idle());

  std::string read;
  std::array<char, 8192> buffer{};
  while (const size_t count = read_some(pipe.reader.get(), to_mutable_bytes(buffer))) {
    read.append(buffer.data(), count);
    settle(loop);
  }
  CHECK((read == input));
}

TEST_CASE("users and groups are found by name or number, as the files are now") {
  const AgentRig rig;
  const Path& etc = rig.workspace();
  write_file(etc / "passwd", "junk\nann:x:7:8:Ann:/home/ann:/bin/ash\r\n");
  write_file(etc / "group", "staff:x:8:\nwheel:x:10:bob,ann\n");
  Users users(etc);
  CHECK(users.find("7").shell == "/bin/ash");
  CHECK(users.find("ann").groups == std::vector<gid_t>{8, 10});
  CHECK(users.find("ann:wheel").gid == 10);
  CHECK(users.find("12:13").gid == 13);
  CHECK(users.find("").uid == kOrdinaryId);
  CHECK(users.find("root").uid == 0);
  CHECK(mentions(error_of([&] { users.find("4294967295"); }), "no user"));
  CHECK(mentions(error_of([&] { users.find("ann:none"); }), "no group"));

  write_file(etc / "group", "docker:x:99:ann\n");
  CHECK(users.find("ann").groups == std::vector<gid_t>{8, 99});
}

}  // namespace
}  // namespace hutch::agent
