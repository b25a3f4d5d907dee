#include "client/remote_sandbox.h"

#include <poll.h>

#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch::client {

namespace {

constexpr size_t kPieceSize = 256 * kKiB;
constexpr size_t kMaxEventSize = 16 * kMiB;

class Buffer {
 public:
  std::span<char> span() { return {bytes_.get(), kPieceSize}; }
  std::string_view first(size_t count) const { return {bytes_.get(), count}; }

 private:
  std::unique_ptr<char[]> bytes_ = std::make_unique_for_overwrite<char[]>(kPieceSize);
};

}  // namespace

ProcessStream::ProcessStream(std::unique_ptr<http::Call> call) : call_(std::move(call)) {
  accepted(*call_);
  id_ = next_event()["process"]["id"].text();
}

Json ProcessStream::next_event() {
  size_t end = received_.find('\n');
  std::array<char, http::Stream::kBufferSize> piece;  // NOLINT(*-member-init): filled by read()
  while (end == std::string::npos) {
    const size_t known = received_.size();
    const size_t count = call_->response().body.read(piece);
    if (count == 0 || known > kMaxEventSize) {
      fail(ErrorCode::kDisconnected, "the service's answer broke off before the command ended");
    }
    received_.append(piece.data(), count);
    end = received_.find('\n', known);
  }
  Json event = Json::parse(std::string_view(received_).substr(0, end));
  received_.erase(0, end + 1);
  if (event["type"].text() == "error") {
    throw problem_error(event["error"]);
  }
  return event;
}

std::optional<OutputPiece> ProcessStream::next() {
  while (exit_.is_null()) {
    const Json event = next_event();
    const std::string& type = event["type"].text();
    if (type == "stdout" || type == "stderr") {
      return OutputPiece{type == "stderr", http::from_base64(event["data"].text())};
    }
    if (type == "exit") {
      exit_ = event["exit"];
      // Reading to the end lets the connection carry the next call.
      call_->response().body.read_all(kMaxEventSize);
      call_.reset();
    }
  }
  return std::nullopt;
}

RemoteSandbox RemoteSandbox::create(Client& client, const Json& options,
                                    const std::stop_token& stop) {
  return {client, client.request("POST", {{"v1", "sandboxes"}}, options, stop)["id"].text()};
}

http::Target RemoteSandbox::target(http::Target below) const {
  if (name_.empty()) {
    fail(ErrorCode::kInvalidArgument, "the sandbox's name is empty");
  }
  below.segments.insert(below.segments.begin(), {"v1", "sandboxes", name_});
  return below;
}

Json RemoteSandbox::request(std::string method, http::Target below, const Json& body,
                            const std::stop_token& stop) const {
  return client_->request(std::move(method), target(std::move(below)), body, stop);
}

ProcessStream RemoteSandbox::exec_streaming(const Json& command,
                                            const std::stop_token& stop) const {
  return ProcessStream(client_->send("POST", target({{"exec", "stream"}}), command, stop));
}

Json upload(Client& client, std::string method, const http::Target& target,
            const ByteSource& source, const std::stop_token& stop) {
  // Read before the request starts, so that an unreadable source fails with nothing sent.
  Buffer buffer;
  size_t count = source(buffer.span());
  const auto call = client.begin_upload(std::move(method), target, stop);
  for (;;) {
    try {
      if (count == 0) {
        call->request().finish();
        break;
      }
      call->request().write(buffer.first(count));
    } catch (const Error&) {
      break;  // A service that stops reading has said why in its answer.
    }
    count = source(buffer.span());
  }
  return accepted_json(*call);
}

void RemoteSandbox::feed(const std::string& process, const ByteSource& source,
                         const std::stop_token& stop) const {
  upload(*client_, "POST", target({{"processes", process, "stdin"}, {{"close", "true"}}}), source,
         stop);
}

Json RemoteSandbox::write_file(const http::Query& query, const ByteSource& source) const {
  return upload(*client_, "PUT", target({{"files"}, query}), source);
}

void RemoteSandbox::read_file(const http::Query& query, const ByteSink& sink) const {
  const auto call = client_->send("GET", target({{"files"}, query}));
  http::BodyReader& body = accepted(*call);
  Buffer buffer;
  while (const size_t count = body.read(buffer.span())) {
    sink(buffer.first(count));
  }
}

std::string exact_name(const Json& file, const std::string& field) {
  const Json& encoded = file[field + "Base64"];
  return encoded.is_null() ? file[field].text() : http::from_base64(encoded.text());
}

ByteSource read_from(int fd, const std::stop_token& stop) {
  return [fd, stop](std::span<char> buffer) {
    wait_ready(fd, POLLIN, kNoDeadline, stop);
    return read_some(fd, to_mutable_bytes(buffer));
  };
}

ByteSink write_to(int fd) {
  return [fd](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(fd, bytes.data(), bytes.size());
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        wait_ready(fd, POLLOUT, kNoDeadline);
      } else {
        bytes.remove_prefix(check(count, "write the output"));
      }
    }
  };
}

}  // namespace hutch::client
