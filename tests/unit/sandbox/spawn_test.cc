#include "sandbox/monitor/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "sandbox/monitor/footprint.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

TEST_CASE("a spawned child's descriptor table does not follow the size of its parent's") {
  Spawner spawner;
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  std::vector<Fd> crowd(600);
  for (Fd& fd : crowd) {
    fd = Fd(check(::dup(nothing.get()), "duplicate a descriptor"));
  }
  Pipe output = make_pipe();
  const ChildProcess child =
      spawner.spawn({"/bin/cat", "/proc/self/status"}, {nothing.get(), output.writer.get()},
                    {.namespaces = false});
  output.writer.reset();
  REQUIRE(::waitpid(child.pid, nullptr, 0) == child.pid);

  std::string status(8192, '\0');
  status.resize(read_some(output.reader.get(), to_mutable_bytes(status)));
  CHECK(status_field(status, "FDSize:") < crowd.size());
  // The spawner has kept no copy of the pipe, and has closed nothing of ours.
  REQUIRE(wait_ready(output.reader.get(), POLLIN, {}));
  CHECK(read_some(output.reader.get(), to_mutable_bytes(status)) == 0);
  CHECK(::fcntl(crowd.back().get(), F_GETFD) == 0);
}

}  // namespace
}  // namespace hutch
