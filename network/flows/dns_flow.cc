#include "network/flows/dns_flow.h"

#include <array>

#include "network/socket.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

constexpr size_t kLengthSize = 2;

}  // namespace

void DnsFlow::begin() {
  watch_ = context_.loop.watch(guest_.get(), EPOLLIN, guarded([this](uint32_t) { receive(); }));
}

size_t DnsFlow::missing_size() const {
  const size_t length = input_.size() < kLengthSize ? 0 : WireReader(input_).number(kLengthSize);
  return kLengthSize + length - input_.size();
}

void DnsFlow::receive() {
  std::array<char, 1024> piece{};
  const ssize_t size =
      ::recv(guest_.get(), piece.data(), std::min(piece.size(), missing_size()), 0);
  if (size < 0 && errno == EAGAIN) {
    return;
  }
  if (size <= 0) {
    set_option(guest_.get(), SOL_SOCKET, SO_LINGER, linger{});
    end();
    return;
  }
  input_.append(piece.data(), size);
  if (missing_size() > 0) {
    return;
  }
  context_.sent.spend(input_.size());
  const auto question = parse_question(std::exchange(input_, {}).substr(kLengthSize));
  if (!question) {
    end();
    return;
  }
  watch_ = {};
  context_.resolver.ask(*question, guarded([this](const std::string& reply) { answer(reply); }));
}

// Replies are not buffered: a guest that stops reading until the socket is full loses the
// connection.
void DnsFlow::answer(const std::string& reply) {
  std::string output;
  append_number(output, reply.size(), kLengthSize);
  output += reply;
  context_.received.spend(output.size());
  if (::send(guest_.get(), output.data(), output.size(), MSG_NOSIGNAL) == std::ssize(output)) {
    begin();
  } else {
    end();
  }
}

}  // namespace hutch::network
