#include "base/child.h"
#include "base/file.h"
#include "base/io.h"
#include "tests/unit/catch.h"

namespace hutch {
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

}  // namespace
}  // namespace hutch
