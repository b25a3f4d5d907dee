#include "vmm/process/requests.h"

#include "base/file.h"
#include "base/io.h"
#include "layers/layered_memory.h"
#include "tests/unit/catch.h"

namespace hutch::vmm {
namespace {

TEST_CASE("a save is the same where vmsplice is refused") {
  const LayeredMemory memory(4 * kBlockSize, {});
  memory.bytes()[kBlockSize] = std::byte{1};
  const MemoryChanges changes = memory.changes(Pagemap());

  const Fd not_a_pipe = make_memory_file("");
  write_changes(changes, not_a_pipe);
  REQUIRE(read_extents(not_a_pipe.get()).size() == 1);
  std::string written(file_size(not_a_pipe.get()), '\0');
  read_at(not_a_pipe.get(), 0, to_mutable_bytes(written));

  const Pipe pipe = make_pipe();
  write_changes(changes, pipe.writer);
  std::string lent(written.size(), '\0');
  read_exact(pipe.reader.get(), to_mutable_bytes(lent));
  CHECK((lent == written));
}

}  // namespace
}  // namespace hutch::vmm
