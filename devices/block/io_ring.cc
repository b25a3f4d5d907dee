#include "devices/block/io_ring.h"

#include <liburing.h>
#include <linux/falloc.h>
#include <sys/resource.h>

#include <array>
#include <system_error>
#include <utility>

#include "base/fail.h"
#include "base/size.h"
#include "virtio/buffers.h"

namespace hutch::devices {
namespace {

constexpr unsigned kSubmissionEntries = 64;

// A request or a cached write has one operation at a time, so this holds all that ten busy disks
// can have in flight. The kernel keeps any more until there is room.
constexpr unsigned kCompletionEntries = 512;

// liburing returns errors as negative numbers.
int check_result(int result, std::string_view action) {
  if (result < 0) {
    fail_errno(-result, action);
  }
  return result;
}

// These results mean that the kernel never tried the operation, as when it had no memory for a
// worker thread.
void throw_if_untried(int result) {
  if (result == -ECANCELED || result == -EAGAIN || result == -EINTR) {
    fail(ErrorCode::kOutOfMemory, "the host is too short of memory for disk I/O");
  }
}

[[noreturn]] void fail_to_set_up(int error_number) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  if (error_number == ENOMEM && limit.rlim_cur != RLIM_INFINITY) {
    fail(ErrorCode::kHostFull,
         "this user's limit on locked memory, {}, has no room for another io_uring. Raise "
         "RLIMIT_MEMLOCK: `memlock` in limits.conf, LimitMEMLOCK= in a systemd unit, or `--ulimit "
         "memlock=-1` for a container",
         format_size(limit.rlim_cur));
  }
  if (error_number == EPERM || error_number == ENOSYS) {
    fail_on_host("this host does not allow io_uring, which disks need",
                 "Run `sudo sysctl kernel.io_uring_disabled=0`. In a container, allow io_uring in "
                 "its seccomp profile");
  }
  fail_errno(error_number, "set up io_uring");
}

void restrict_and_enable(io_uring& ring) {
  std::array<io_uring_restriction, 6> allowed{{
      {.opcode = IORING_RESTRICTION_REGISTER_OP, .register_op = IORING_REGISTER_FILES_UPDATE},
      {.opcode = IORING_RESTRICTION_SQE_FLAGS_REQUIRED, .sqe_flags = IOSQE_FIXED_FILE},
      {.opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_READV},
      {.opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_WRITEV},
      {.opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_FSYNC},
      {.opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_FALLOCATE},
  }};
  check_result(io_uring_register_files_sparse(&ring, IoRing::kMaxFiles), "size io_uring's files");
  // liburing 2.3 declares functions for these two, but does not export them.
  const auto fd = static_cast<unsigned>(ring.ring_fd);
  check_result(io_uring_register(fd, IORING_REGISTER_RESTRICTIONS, allowed.data(), allowed.size()),
               "restrict io_uring");
  check_result(io_uring_register(fd, IORING_REGISTER_ENABLE_RINGS, nullptr, 0), "enable io_uring");
}

}  // namespace

// One prepared submission entry. Awaiting it gives the kernel's result.
class IoRing::Operation : public std::suspend_always {
 public:
  explicit Operation(io_uring_sqe& entry) {
    entry.flags = IOSQE_FIXED_FILE;
    io_uring_sqe_set_data(&entry, this);
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  void await_suspend(std::coroutine_handle<> task) { task_ = task; }
  int await_resume() const {
    throw_if_untried(result_);
    return result_;
  }

  void complete(int result) {
    result_ = result;
    task_.resume();
  }

 private:
  std::coroutine_handle<> task_;
  int result_ = 0;
};

void IoRing::Close::operator()(io_uring* ring) const {
  io_uring_queue_exit(ring);
  delete ring;
}

IoRing::IoRing(EventLoop& loop) {
  auto ring = std::make_unique<io_uring>();
  io_uring_params params{
      .cq_entries = kCompletionEntries,
      .flags = IORING_SETUP_R_DISABLED | IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL,
  };
  if (const int result = io_uring_queue_init_params(kSubmissionEntries, ring.get(), &params);
      result < 0) {
    fail_to_set_up(-result);
  }
  ring_.reset(ring.release());
  restrict_and_enable(*ring_);
  watch_ = loop.watch(ring_->ring_fd, EPOLLIN, [this](uint32_t) { run(); });
}

IoRing::~IoRing() = default;

void IoRing::run() {
  submit(0);
  resume_completed();
  // Submit the tasks' next steps, but collect them in a later turn of the loop, so that other
  // devices get to run.
  submit(0);
}

void IoRing::wait() {
  submit(1);
  run();
}

io_uring_sqe& IoRing::next_entry() {
  while (io_uring_sq_space_left(ring_.get()) == 0) {
    submit(0);
  }
  return *io_uring_get_sqe(ring_.get());
}

// Makes no system call if there is nothing to submit or to wait for.
void IoRing::submit(unsigned wait_for) {
  int result = 0;
  do {
    result = io_uring_submit_and_wait(ring_.get(), wait_for);
    // EAGAIN is a host that is short of memory just now.
  } while (result == -EINTR || result == -EAGAIN);
  check_result(result, "submit disk I/O");
}

void IoRing::resume_completed() {
  for (unsigned left = io_uring_cq_ready(ring_.get()); left > 0; --left) {
    io_uring_cqe* completion = nullptr;
    check_result(io_uring_peek_cqe(ring_.get(), &completion), "collect disk I/O");
    auto* operation = static_cast<Operation*>(io_uring_cqe_get_data(completion));
    const int result = completion->res;
    io_uring_cqe_seen(ring_.get(), completion);
    operation->complete(result);
  }
}

IoRing::File::File(IoRing& ring, int fd) : ring_(&ring) {
  while (index_ < kMaxFiles && ring.files_in_use_[index_]) {
    ++index_;
  }
  if (index_ == kMaxFiles) {
    fail(ErrorCode::kLimitExceeded, "a machine's disks can have at most {} files", kMaxFiles);
  }
  check_result(io_uring_register_files_update(ring.ring_.get(), index_, &fd, 1),
               "register a disk's file with io_uring");
  ring.files_in_use_.set(index_);
}

IoRing::File::File(File&& other) noexcept
    : ring_(std::exchange(other.ring_, nullptr)),
      index_(other.index_),
      sync_error_(other.sync_error_) {}

IoRing::File& IoRing::File::operator=(File&& other) noexcept {
  std::swap(ring_, other.ring_);
  std::swap(index_, other.index_);
  std::swap(sync_error_, other.sync_error_);
  return *this;
}

IoRing::File::~File() {
  if (ring_ != nullptr) {
    int none = -1;
    io_uring_register_files_update(ring_->ring_.get(), index_, &none, 1);
    ring_->files_in_use_.reset(index_);
  }
}

Task IoRing::File::read(uint64_t offset, std::vector<iovec> buffers) const {
  return transfer(IORING_OP_READV, offset, std::move(buffers));
}

Task IoRing::File::write(uint64_t offset, std::vector<iovec> buffers) const {
  return transfer(IORING_OP_WRITEV, offset, std::move(buffers));
}

Task IoRing::File::transfer(int opcode, uint64_t offset, std::vector<iovec> buffers) const {
  virtio::Cursor cursor(std::move(buffers));
  while (cursor.remaining() > 0) {
    const std::vector<iovec> rest = cursor.vectors();
    io_uring_sqe& entry = ring_->next_entry();
    io_uring_prep_rw(opcode, &entry, static_cast<int>(index_), rest.data(), rest.size(),
                     offset + cursor.consumed());
    Operation operation(entry);
    const int result = co_await operation;
    if (check_result(result, "read or write a disk's file") == 0) {
      fail(ErrorCode::kMalformedData, "a disk's file is shorter than the disk");
    }
    cursor.skip(result);
  }
}

Task IoRing::File::sync() {
  if (sync_error_ == 0) {
    io_uring_sqe& entry = ring_->next_entry();
    io_uring_prep_fsync(&entry, static_cast<int>(index_), IORING_FSYNC_DATASYNC);
    Operation operation(entry);
    const int result = co_await operation;
    sync_error_ = -result;
  }
  if (sync_error_ != 0) {
    throw SyncFailure(error_code_of_errno(sync_error_),
                      "the host failed to sync a disk of the guest's: " +
                          std::generic_category().message(sync_error_));
  }
}

Task IoRing::File::punch_hole(uint64_t offset, uint64_t size) const {
  io_uring_sqe& entry = ring_->next_entry();
  io_uring_prep_fallocate(&entry, static_cast<int>(index_),
                          FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                          static_cast<off_t>(size));
  Operation operation(entry);
  const int result = co_await operation;
  // ZFS asks again whether the caller may write to the file (zfs_space()), and a monitor that has a
  // user id of its own may not.
  if (result == -EOPNOTSUPP || result == -EACCES || result == -EPERM) {
    fail(ErrorCode::kUnsupported, "this file system cannot punch holes");
  }
  check_result(result, "punch a hole in a disk's file");
}

}  // namespace hutch::devices
