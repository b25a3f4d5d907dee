#include "http/server_connection.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <utility>

#include "base/fail.h"

namespace hutch::http {
namespace {

constexpr std::chrono::seconds kLingerTime(5);

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);

}  // namespace

Server::Connection::Connection(Server& server, const Listener& listener, Fd socket)
    : server_(server),
      listener_(listener),
      stream_(std::move(socket)),
      signals_{.cancelled = cancel_.get_token(), .draining = server.draining_.get_token()} {
  if (listener.tls) {
    stream_.expect_tls(*listener.tls);
  }
  await_request();
}

Server::Connection::~Connection() {
  end_waiting();
  if (deadline_) {
    server_.deadlines_.erase(*deadline_);
  }
  if (exchange_ && exchange_->ends_with_connection() && !exchange_->is_answered()) {
    // Only a reset tells the client that such a body was cut short.
    const ::linger reset{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(stream_.fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  } else {
    // Closing is not enough while a forked child still holds a copy of the descriptor.
    stream_.abort();
  }
}

// A step that throws has lost the client, and there is nobody else to tell.
void Server::Connection::guarded(void (Connection::*step)()) try {
  (this->*step)();
} catch (const std::exception&) {
  abort();
}

void Server::Connection::enter(Stage stage, std::chrono::milliseconds timeout) {
  stage_ = stage;
  if (deadline_) {
    server_.deadlines_.erase(*deadline_);
  }
  deadline_ = server_.deadlines_.emplace(Clock::now() + timeout, this);
}

void Server::Connection::watch(uint32_t events) {
  if (watch_) {
    watch_.set_events(events);
  } else {
    watch_ = server_.loop_.watch(stream_.fd(), events,
                                 [this](uint32_t) { guarded(&Connection::advance); });
  }
}

void Server::Connection::begin_waiting() {
  end_waiting();
  Waiting& waiting = server_.waiting_[client_];
  place_ = waiting.insert(waiting.end(), this);
  ++server_.waiting_count_;
}

void Server::Connection::end_waiting() {
  if (place_) {
    const auto waiting = server_.waiting_.find(client_);
    waiting->second.erase(*std::exchange(place_, std::nullopt));
    if (waiting->second.empty()) {
      server_.waiting_.erase(waiting);
    }
    --server_.waiting_count_;
  }
}

void Server::Connection::close_if_idle() {
  if (stage_ == Stage::kReading && !parser_.has_begun()) {
    close();
  }
}

void Server::Connection::abort() {
  if (stage_ == Stage::kHandling) {
    stream_.abort();
  } else {
    close();
  }
}

void Server::Connection::on_deadline() {
  guarded(&Connection::expire);
}

void Server::Connection::expire() {
  if (stage_ == Stage::kHandling) {
    enter(Stage::kHandling, server_.options_.heartbeat);
    exchange_->beat();
  } else if (stage_ == Stage::kDelayed && unsent_.empty()) {
    ask_gate();
  } else if (stage_ == Stage::kDelayed) {
    enter(Stage::kReplying, server_.options_.body_timeout);
    send_reply();
  } else if (stage_ == Stage::kReading && parser_.has_begun()) {
    refuse_head(Error(ErrorCode::kTimeout, "timed out waiting for the rest of the request's head"));
  } else {
    close();
  }
}

void Server::Connection::advance() {
  switch (stage_) {
    case Stage::kReading:
      read_head();
      break;
    case Stage::kReplying:
      send_reply();
      break;
    case Stage::kLingering:
      linger();
      break;
    case Stage::kDelayed:
      close();  // Nothing but an error is reported now.
      break;
    case Stage::kHandling:
      watch_ = {};
      if (!signals_.taken_over) {
        cancel();
      }
      break;
  }
}

void Server::Connection::await_request() {
  // No event tells of a request that is buffered already. A socket is nearly always writable, so
  // asking for that gives it a turn, after the other connections have had theirs.
  watch(stream_.has_input() ? EPOLLIN | EPOLLOUT : EPOLLIN);
  stream_.shrink();
  enter(Stage::kReading, server_.options_.idle_timeout);
  begin_waiting();
}

void Server::Connection::read_head() {
  const bool had_begun = parser_.has_begun();
  for (;;) {
    try {
      if (std::optional<Incoming<Request>> request = parser_.feed(stream_)) {
        exchange_ = std::make_unique<Exchange>(stream_, std::move(*request), signals_,
                                               server_.options_.body_timeout);
        break;
      }
    } catch (const Error& error) {
      refuse_head(error);
      return;
    }
    const auto [count, awaits] = stream_.try_fill();
    if (awaits != 0) {
      if (!had_begun && parser_.has_begun()) {
        enter(Stage::kReading, server_.options_.head_timeout);
      }
      watch(awaits);
      stream_.shrink();
      return;
    }
    if (count == 0) {
      close();
      return;
    }
  }
  ask_gate();
}

void Server::Connection::ask_gate() {
  Verdict verdict;
  try {
    verdict = listener_.gate(exchange_->request());
    exchange_->add_to_response(std::move(verdict.headers));
    end_waiting();
    client_ = std::move(verdict.client);
    if (auto* const handler = std::get_if<Handler>(&verdict.action)) {
      start_handler(std::move(*handler));
      return;
    }
  } catch (const std::exception& error) {
    verdict.action = server_.options_.refuser(error);
  }
  if (auto* const reply = std::get_if<Reply>(&verdict.action)) {
    unsent_ = exchange_->respond_unsent(std::move(*reply));
  }
  watch(0);
  stream_.shrink();
  enter(Stage::kDelayed, verdict.delay);
  begin_waiting();
}

void Server::Connection::refuse_head(const std::exception& error) {
  Reply reply = server_.options_.refuser(error);
  reply.head.headers.set("Connection", "close");
  unsent_ =
      BodyWriter(stream_, reply.head, Framing::of(reply.body.size())).finish_unsent(reply.body);
  enter(Stage::kReplying, server_.options_.body_timeout);
  send_reply();
}

void Server::Connection::send_reply() {
  while (!unsent_.empty()) {
    const auto [count, awaits] = stream_.try_write(unsent_);
    if (awaits != 0) {
      watch(awaits);
      return;
    }
    unsent_.erase(0, count);
  }
  unsent_.shrink_to_fit();
  end_exchange();
}

void Server::Connection::start_handler(Handler handler) {
  watch(EPOLLRDHUP);
  server_.handlers_.run([this, handler = std::move(handler)]() mutable {
    try {
      exchange_->serve(std::exchange(handler, nullptr), server_.options_.refuser);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): is_answered() tells.
    }
    server_.loop_.post([this] { guarded(&Connection::end_handling); });
  });
  enter(Stage::kHandling, server_.options_.heartbeat);
}

void Server::Connection::end_handling() {
  stage_ = Stage::kReplying;
  if (exchange_->is_answered()) {
    end_exchange();
  } else {
    close();
  }
}

// Closing with input unread resets the connection, which can destroy the answer before the client
// has seen it (RFC 9112, section 9.6). Many clients read nothing until they have sent everything.
// So the connection lingers.
void Server::Connection::end_exchange() {
  const bool is_usable = exchange_ && exchange_->leaves_connection_usable();
  exchange_.reset();
  if (is_usable && signals_.draining.stop_requested()) {
    close();
  } else if (is_usable) {
    await_request();
  } else {
    stream_.finish_writing();
    watch(EPOLLIN);
    enter(Stage::kLingering, kLingerTime);
    begin_waiting();
  }
}

void Server::Connection::linger() {
  stream_.consume(stream_.buffered().size());
  const auto [count, awaits] = stream_.try_fill();
  if (count == 0 && awaits == 0) {
    close();
  }
}

}  // namespace hutch::http
