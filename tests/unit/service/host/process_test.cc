#include "base/child.h"
#include "base/io.h"
#include "service/emulator/qemu.h"
#include "service/emulator/tcp_address.h"
#include "tests/unit/catch.h"

namespace hutch::host {
namespace {

TEST_CASE("a child gets the descriptors that it is given, in order, and no others") {
  const Fd output = make_memory_file("");
  const Fd leaked(::open("/dev/null", O_RDONLY));
  const Fd input = make_memory_file("");
  Child child({.arguments = {"sh", "-c", "ls /proc/$$/fd; exit 3"},
               .fds = {input.get(), output.get(), input.get()}});
  CHECK(child.wait() == 3);
  CHECK(last_lines(output.get()) == "0\n1\n2");
}

TEST_CASE("a child and its own children end with the object") {
  Pipe pipe = make_pipe();
  const int out = pipe.writer.get();
  {
    const Child child(
        {.arguments = {"sh", "-c", "sleep 1000 & echo; wait"}, .fds = {out, out, out}});
    pipe.writer.reset();
    char line = 0;
    read_exact(pipe.reader.get(), mutable_bytes_of(line));
  }
  char more = 0;
  CHECK(read_some(pipe.reader.get(), mutable_bytes_of(more)) == 0);
}

TEST_CASE("a tool's failure is told in its own words") {
  CHECK(mentions(error_of([] { run_tool({"sh", "-c", "echo no room >&2; false"}); }), "no room"));
  CHECK(mentions(error_of([] { run_tool({"no-such-tool"}); }), "cannot run no-such-tool"));
}

TEST_CASE("a comma in a folder's name does not start another of QEMU's options") {
  const std::vector<std::string> line = qemu_command_line({.shares = {"/a,readonly=off"}});
  const auto share = std::ranges::find(line, "-fsdev");
  REQUIRE(share != line.end());
  CHECK_THAT(share[1],
             Catch::Matchers::StartsWith("local,id=share00,path=/a,,readonly=off,readonly=on"));
}

TEST_CASE("TCP addresses are read and written") {
  CHECK(TcpAddress::parse("[::1]:80").host == "::1");
  CHECK(TcpAddress::parse("[::1]:80").text() == "[::1]:80");
  CHECK(TcpAddress::parse("LocalHost:0").text() == "localhost:0");
  const std::string bad = GENERATE("", "8080", "host:", "host:65536", "host:http", "::1:80");
  CHECK(mentions(error_of([&] { TcpAddress::parse(bad); }), "HOST:PORT"));
}

}  // namespace
}  // namespace hutch::host
