#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>

#include "base/bytes.h"
#include "hutch/fd.h"

// Blocking reads and writes on descriptors. They retry after EINTR, and throw on failure.

namespace hutch {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
inline constexpr Deadline kNoDeadline = Deadline::max();

// Returns 0 at the end of the stream.
size_t read_some(int fd, MutableBytes buffer);

// Throws kDisconnected if the stream ends first.
void read_exact(int fd, MutableBytes buffer);
void write_all(int fd, Bytes data);

// Reads to the end. Every chunk but the last is one mebibyte.
void read_in_chunks(int fd, const std::function<void(Bytes)>& consume);

// write_all() for a socket: a closed peer throws kDisconnected and raises no SIGPIPE.
void send_all(int socket, Bytes data);

// Throws kMalformedData if the file ends first.
void read_at(int fd, uint64_t offset, MutableBytes buffer);
void write_at(int fd, uint64_t offset, Bytes data);

// Waits for the poll(2) `events`, an error or a hang-up. Returns false at the deadline, and throws
// kCancelled once a stop is requested.
bool wait_ready(int fd, short events, Deadline deadline, const std::stop_token& stop = {});

Fd duplicate(int fd);
void set_nonblocking(int fd, bool nonblocking = true);

struct Pipe {
  Fd reader;
  Fd writer;
};
Pipe make_pipe();

}  // namespace hutch
