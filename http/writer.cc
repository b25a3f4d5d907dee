#include "http/writer.h"

#include "base/fail.h"
#include "http/reader.h"

namespace hutch::http {

namespace {

using namespace std::string_view_literals;

// Keeps text that came from a user or a guest from starting a header or a message of its own.
std::string_view checked(std::string_view text, std::string_view forbidden, std::string_view what) {
  if (text.find_first_of("\r\n\0"sv) != std::string_view::npos ||
      text.find_first_of(forbidden) != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "{} holds a character that HTTP does not allow there", what);
  }
  return text;
}

bool is_framing_header(std::string_view name) {
  return equal_ignoring_case(name, "Content-Length") ||
         equal_ignoring_case(name, "Transfer-Encoding");
}

}  // namespace

BodyWriter::BodyWriter(Stream& stream, const Request& head, Framing framing)
    : BodyWriter(stream,
                 fmt::format("{} {} HTTP/1.1\r\n", checked(head.method, " ", "the method"),
                             checked(head.target, " ", "the request's target")),
                 head.headers, framing) {}

BodyWriter::BodyWriter(Stream& stream, const Response& head, Framing framing)
    : BodyWriter(stream, fmt::format("HTTP/1.1 {} {}\r\n", head.status, reason_phrase(head.status)),
                 head.headers, framing) {}

BodyWriter::BodyWriter(Stream& stream, std::string start_line, const Headers& headers,
                       Framing framing)
    : stream_(&stream), framing_(framing), pending_(std::move(start_line)) {
  append_fields(headers);
  if (framing.kind == Framing::Kind::kLength) {
    pending_ += fmt::format("Content-Length: {}\r\n", framing.length);
  } else if (framing.kind == Framing::Kind::kChunked) {
    pending_ += "Transfer-Encoding: chunked\r\n";
  }
  pending_ += "\r\n";
}

void BodyWriter::append_fields(const Headers& fields) {
  for (const auto& [name, value] : fields) {
    if (framing_.kind == Framing::Kind::kNoBody || !is_framing_header(name)) {
      pending_ += checked(name, " :", "the name of a header");
      pending_ += ": ";
      pending_ += checked(value, "", name);
      pending_ += "\r\n";
    }
  }
}

void BodyWriter::append(std::string_view data) {
  // An empty chunk would end the body.
  if (data.empty() || framing_.kind == Framing::Kind::kNoBody) {
    return;
  }
  if (framing_.kind == Framing::Kind::kChunked) {
    pending_ += fmt::format("{:x}\r\n", data.size());
    pending_ += data;
    pending_ += "\r\n";
    return;
  }
  if (framing_.kind == Framing::Kind::kLength) {
    if (data.size() > framing_.length) {
      fail(ErrorCode::kInternal, "a body is longer than its declared length");
    }
    framing_.length -= data.size();
  }
  pending_ += data;
}

void BodyWriter::write(std::string_view data) {
  append(data);
  flush();
}

void BodyWriter::flush() {
  started_ = true;
  stream_->write(pending_, timeout_);
  pending_.clear();
}

void BodyWriter::append_end(std::string_view data, const Headers& trailers) {
  append(data);
  if (framing_.length > 0) {
    fail(ErrorCode::kInternal, "a body ended {} bytes short of its declared length",
         framing_.length);
  }
  if (framing_.kind == Framing::Kind::kChunked) {
    pending_ += "0\r\n";
    append_fields(trailers);
    pending_ += "\r\n";
  }
}

void BodyWriter::finish(std::string_view data, const Headers& trailers) {
  append_end(data, trailers);
  flush();
  finished_ = true;
}

std::string BodyWriter::finish_unsent(std::string_view data) {
  append_end(data, {});
  started_ = finished_ = true;
  return std::move(pending_);
}

}  // namespace hutch::http
