#include "devices/block/io_ring.h"

#include <liburing.h>

#include "base/file.h"
#include "tests/unit/catch.h"

namespace hutch::devices {
namespace {

// Submits to the ring directly, as a monitor could once its guest had taken it over.
struct RingRig {
  int result_of(uint8_t flags, const auto& prepare) {
    io_uring_sqe* entry = io_uring_get_sqe(&native);
    prepare(entry);
    entry->flags = flags;
    REQUIRE(io_uring_submit_and_wait(&native, 1) == 1);
    io_uring_cqe* completion = nullptr;
    REQUIRE(io_uring_peek_cqe(&native, &completion) == 0);
    const int result = completion->res;
    io_uring_cqe_seen(&native, completion);
    return result;
  }

  EventLoop loop;
  IoRing ring{loop};
  io_uring& native = ring.native_handle();
  Fd file = make_memory_file("data");
  IoRing::File registered{ring, file.get()};
  std::array<char, 4> buffer{};
  iovec vector{buffer.data(), buffer.size()};
};

TEST_CASE_METHOD(RingRig, "the ring reaches only registered files") {
  const auto read = [&](int fd) {
    return [this, fd](io_uring_sqe* entry) { io_uring_prep_readv(entry, fd, &vector, 1, 0); };
  };
  CHECK(result_of(IOSQE_FIXED_FILE, read(0)) == 4);
  CHECK(result_of(IOSQE_FIXED_FILE, read(1)) == -EBADF);
  CHECK(result_of(0, read(file.get())) == -EACCES);
}

TEST_CASE_METHOD(RingRig, "the ring refuses every operation that a disk does not need") {
  for (int opcode = 0; opcode < IORING_OP_LAST; ++opcode) {
    const bool needed = opcode == IORING_OP_READV || opcode == IORING_OP_WRITEV ||
                        opcode == IORING_OP_FSYNC || opcode == IORING_OP_FALLOCATE;
    // An empty operation on our own file, which would do nothing if it were let through.
    const auto prepare = [&](io_uring_sqe* entry) {
      io_uring_prep_rw(opcode, entry, 0, nullptr, 0, 0);
    };
    const int result = result_of(IOSQE_FIXED_FILE, prepare);
    // liburing may know of operations that this kernel lacks. Linux 6.1 has those up to this one.
    const bool is_unknown = opcode > IORING_OP_SENDMSG_ZC && result == -EINVAL;
    CAPTURE(opcode, result);
    CHECK((result == -EACCES || is_unknown) == !needed);
  }
  CHECK(io_uring_register_buffers(&native, &vector, 1) == -EACCES);
}

TEST_CASE_METHOD(RingRig, "the ring has a limit on files") {
  std::vector<IoRing::File> files;
  while (files.size() + 1 < IoRing::kMaxFiles) {
    files.emplace_back(ring, file.get());
  }
  CHECK(error_of([&] { files.emplace_back(ring, file.get()); }).code() ==
        ErrorCode::kLimitExceeded);
}

}  // namespace
}  // namespace hutch::devices
