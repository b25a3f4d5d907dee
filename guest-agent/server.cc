#include "guest-agent/server.h"

#include <sys/socket.h>

#include "base/fail.h"

namespace hutch::agent {

Server::Server(EventLoop& loop, Dispatcher dispatch, Connector connect)
    : loop_(loop), dispatch_(std::move(dispatch)), connect_(std::move(connect)) {}

void Server::add_stream(Fd socket) {
  auto owned = std::make_unique<Stream>();
  Stream& stream = *owned;
  stream.socket = std::move(socket);
  stream.watch =
      loop_.watch(stream.socket.get(), EPOLLIN, [this, &stream](uint32_t) { on_ready(stream); });
  streams_.emplace(&stream, std::move(owned));
}

void Server::on_ready(Stream& stream) {
  if (read_frames(stream) == Fate::kClose) {
    close(stream);
  } else if (stream.entry != nullptr && !stream.entry->call.unwritten().empty()) {
    stream.entry->call.wake();
  }
}

Server::Fate Server::read_frames(Stream& stream) {
  try {
    if (stream.reader.read_from(stream.socket.get()) == FrameReader::Progress::kEnded) {
      return Fate::kClose;
    }
    while (const std::optional<Frame> frame = stream.reader.next()) {
      if (take_frame(stream, *frame) == Fate::kClose) {
        return Fate::kClose;
      }
    }
    return Fate::kKeep;
  } catch (const std::exception&) {
    // A call sends its own errors as a Failure, so this error is the stream's. The host will open
    // another.
    return Fate::kClose;
  }
}

Server::Fate Server::take_frame(Stream& stream, const Frame& frame) {
  if (frame.is<HangUp>()) {
    if (stream.entry != nullptr) {
      stream.entry->call.hang_up();
    }
    forget_call_of(stream);
    return Fate::kClose;
  }
  if (stream.entry != nullptr && stream.entry->call.id() != frame.header.call) {
    // A frame that is half written cannot be followed by another.
    const bool is_between_frames = stream.entry->call.unwritten().empty();
    forget_call_of(stream);
    if (!is_between_frames) {
      return Fate::kClose;
    }
  }
  if (frame.is<Connect>()) {
    stream.watch = {};
    connect_(std::move(stream.socket), frame.header.call, frame.as<Connect>());
    return Fate::kClose;
  }
  if (stream.entry == nullptr) {
    attach(stream, frame.header.call);
  }
  stream.entry->call.receive(frame, dispatch_);
  return Fate::kKeep;
}

void Server::attach(Stream& stream, uint64_t id) {
  CallEntry& entry = calls_.try_emplace(id, id, [this, id] { awake_.push_back(id); }).first->second;
  if (entry.stream != nullptr) {
    // The host saw the call's old stream break before the agent did.
    streams_.erase(entry.stream);
  }
  entry.expiry.reset();
  entry.call.write_again();
  entry.stream = &stream;
  stream.entry = &entry;
}

void Server::forget_call_of(Stream& stream) {
  if (const CallEntry* entry = std::exchange(stream.entry, nullptr)) {
    calls_.erase(entry->call.id());
  }
}

void Server::close(Stream& stream) {
  CallEntry* const entry = stream.entry;
  streams_.erase(&stream);
  if (entry != nullptr) {
    entry->stream = nullptr;
    entry->expiry.emplace(loop_, [this, id = entry->call.id()] { calls_.erase(id); });
    entry->expiry->start(entry->call.grace());
  }
}

void Server::flush() {
  // One call's progress can wake another, which then joins the end of the list.
  while (!awake_.empty()) {
    const auto found = calls_.find(awake_.front());
    awake_.pop_front();
    if (found == calls_.end()) {
      continue;
    }
    CallEntry& entry = found->second;
    entry.call.advance();
    if (entry.stream != nullptr) {
      write(*entry.stream);
    }
  }
}

void Server::write(Stream& stream) {
  Call& call = stream.entry->call;
  if (const std::string_view bytes = call.unwritten(); !bytes.empty()) {
    const ssize_t count =
        ::send(stream.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      call.mark_written(count);
    } else if (errno != EAGAIN) {
      // Do not close yet: a HangUp may still be unread. The read side handles it, and then finds
      // the end of the stream.
      ::shutdown(stream.socket.get(), SHUT_RDWR);
    }
  }
  stream.watch.set_events(call.unwritten().empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

void Server::drop_all_but(const Call& call) {
  const CallEntry& kept = calls_.at(call.id());
  std::erase_if(streams_, [&](const auto& item) { return item.first != kept.stream; });
  std::erase_if(calls_, [&](const auto& item) { return item.first != call.id(); });
}

}  // namespace hutch::agent
