// Boost.Beast does all the parsing. No header of Hutch's includes it, since it is slow to compile.
#include "http/reader.h"

#include <array>
#include <atomic>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <limits>
#include <set>

#include "base/fail.h"
#include "base/size.h"

namespace hutch::http {

namespace beast = boost::beast::http;
using boost::beast::error_code;

// What the parsers of requests and of responses have in common.
class Parser {
 public:
  // What the head says of the message. It does not change while the body is read.
  struct Facts {
    std::optional<uint64_t> length;
    bool is_chunked = false;
    bool keeps_alive = false;
    bool is_http11 = false;
  };

  virtual ~Parser() = default;
  virtual size_t put(std::string_view input, error_code& error) = 0;
  virtual void put_end(error_code& error) = 0;
  virtual beast::buffer_body::value_type& output() = 0;
  virtual bool head_done() const = 0;
  virtual Headers trailers() const = 0;

  const Facts& facts() const { return facts_; }
  bool done() const { return done_; }

 protected:
  Facts facts_;
  std::atomic<bool> done_ = false;
};

namespace {

// From Boost 1.90 on, this function is a virtual one of Beast's, which drops the trailers that the
// head did not announce. Earlier versions keep them all, and never call it.
template <bool kIsRequest>
struct TrailerKeepingParser : beast::parser<kIsRequest, beast::buffer_body> {
  void on_trailer_field_impl(beast::field field, boost::beast::string_view name,
                             boost::beast::string_view value, error_code& error) {
    this->get().insert(field, name, value, error);
  }
};

template <bool kIsRequest>
class BeastParser final : public Parser {
 public:
  explicit BeastParser(bool skip_body) {
    parser_.header_limit(kMaxHeadSize);
    parser_.body_limit(std::numeric_limits<uint64_t>::max());
    parser_.skip(skip_body);
  }

  size_t put(std::string_view input, error_code& error) override {
    const size_t count = parser_.put(boost::asio::const_buffer(input.data(), input.size()), error);
    done_ = parser_.is_done();
    return count;
  }

  void put_end(error_code& error) override {
    parser_.put_eof(error);
    done_ = parser_.is_done();
  }

  beast::buffer_body::value_type& output() override { return parser_.get().body(); }
  bool head_done() const override { return parser_.is_header_done(); }
  const auto& message() const { return parser_.get(); }

  // Beast puts trailers among the fields of the head.
  Headers trailers() const override {
    Headers trailers;
    for (const auto& field : message()) {
      if (facts_.is_chunked && !head_fields_.contains(&field)) {
        trailers.add(std::string(field.name_string()), std::string(field.value()));
      }
    }
    return trailers;
  }

  Headers take_headers() {
    facts_ = {.is_chunked = parser_.chunked(),
              .keeps_alive = parser_.keep_alive(),
              .is_http11 = message().version() >= 11};
    Headers headers;
    for (const auto& field : message()) {
      headers.add(std::string(field.name_string()), std::string(field.value()));
      if (facts_.is_chunked) {
        head_fields_.insert(&field);
      }
    }
    if (const auto declared = parser_.content_length()) {
      facts_.length = *declared;
    } else if (done()) {
      facts_.length = 0;
    }
    // Beast decodes only the chunked transfer coding. With any other it would return the encoded
    // bytes as a response's body, and would take a request to have no body, so that its body would
    // pass for the next request (RFC 9112, section 6.3).
    const size_t codings = headers.items("Transfer-Encoding").size();
    const bool is_plain = !kIsRequest && (done() || headers.lists("Transfer-Encoding", "identity"));
    if (headers.find("Transfer-Encoding") && (codings != 1 || !(parser_.chunked() || is_plain))) {
      fail(ErrorCode::kInvalidArgument, "malformed HTTP: the only transfer coding is chunked");
    }
    return headers;
  }

 private:
  TrailerKeepingParser<kIsRequest> parser_;
  std::set<const void*> head_fields_;
};

[[noreturn]] void fail_cut_short() {
  fail(ErrorCode::kDisconnected, "the connection was closed in the middle of a message");
}

// Gives the parser what is buffered. Returns whether it needs more input to go on.
bool feed(Parser& parser, Stream& stream) {
  if (stream.buffered().empty()) {
    return true;
  }
  error_code error;
  stream.consume(parser.put(stream.buffered(), error));
  const bool starved = error == beast::error::need_more;
  if (error == beast::error::header_limit ||
      (starved && stream.buffered().size() == Stream::kBufferSize)) {
    fail(ErrorCode::kLimitExceeded, "the HTTP headers are over the limit of {} KiB",
         kMaxHeadSize >> 10);
  }
  if (error && !starved && error != beast::error::need_buffer) {
    fail(ErrorCode::kInvalidArgument, "malformed HTTP: {}", error.message());
  }
  return starved;
}

void read_head(Parser& parser, Stream& stream, Timeout timeout) {
  const auto start = std::chrono::steady_clock::now();
  while (!parser.head_done()) {
    if (!feed(parser, stream)) {
      continue;
    }
    const auto spent =
        std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    if (!stream.fill(timeout ? *timeout - spent : kForever)) {
      fail_cut_short();
    }
  }
}

Incoming<Request> take_request(Stream& stream, std::unique_ptr<Parser> parser) {
  auto& parsed = static_cast<BeastParser<true>&>(*parser);
  Request head{.method = std::string(parsed.message().method_string()),
               .target = std::string(parsed.message().target()),
               .headers = parsed.take_headers()};
  return {std::move(head), BodyReader(stream, std::move(parser))};
}

}  // namespace

BodyReader::BodyReader(Stream& stream, std::unique_ptr<Parser> parser)
    : stream_(&stream), parser_(std::move(parser)) {}

BodyReader::BodyReader(BodyReader&&) noexcept = default;
BodyReader::~BodyReader() = default;

std::optional<uint64_t> BodyReader::length() const {
  return parser_->facts().length;
}

bool BodyReader::done() const {
  return parser_->done();
}

bool BodyReader::is_chunked() const {
  return parser_->facts().is_chunked;
}

Headers BodyReader::trailers() const {
  return parser_->trailers();
}

bool BodyReader::keeps_alive() const {
  return parser_->facts().keeps_alive;
}

bool BodyReader::is_http11() const {
  return parser_->facts().is_http11;
}

size_t BodyReader::read(std::span<char> into) {
  auto& output = parser_->output();
  output.data = into.data();
  output.size = into.size();
  while (!done() && output.size > 0) {
    if (!feed(*parser_, *stream_)) {
      continue;
    }
    if (output.size < into.size()) {
      break;
    }
    if (!stream_->fill(timeout_, stop_)) {
      error_code error;
      parser_->put_end(error);
      if (error) {
        fail_cut_short();
      }
    }
  }
  return into.size() - output.size;
}

std::string BodyReader::read_all(size_t limit) {
  const auto refuse_over_limit = [&](uint64_t size) {
    if (size > limit) {
      fail(ErrorCode::kLimitExceeded, "the body is over the limit of {}", format_size(limit));
    }
  };
  refuse_over_limit(length().value_or(0));
  std::string body;
  std::array<char, 16384> piece;  // NOLINT(*-member-init): filled by read()
  while (const size_t count = read(piece)) {
    refuse_over_limit(body.size() + count);
    body.append(piece.data(), count);
  }
  return body;
}

RequestParser::RequestParser() = default;
RequestParser::~RequestParser() = default;

std::optional<Incoming<Request>> RequestParser::feed(Stream& stream) {
  if (!parser_ && !stream.buffered().empty()) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  }
  while (parser_ && !http::feed(*parser_, stream)) {
    if (parser_->head_done()) {
      return take_request(stream, std::move(parser_));
    }
  }
  return std::nullopt;
}

Incoming<Request> read_request(Stream& stream, Timeout timeout) {
  auto parser = std::make_unique<BeastParser<true>>(false);
  read_head(*parser, stream, timeout);
  return take_request(stream, std::move(parser));
}

Incoming<Response> read_response(Stream& stream, std::string_view method, Timeout timeout) {
  for (;;) {
    auto parser = std::make_unique<BeastParser<false>>(method == "HEAD");
    read_head(*parser, stream, timeout);
    Response head{.status = static_cast<int>(parser->message().result_int()),
                  .headers = parser->take_headers()};
    if (head.status >= 200 || head.status == 101) {
      return {std::move(head), BodyReader(stream, std::move(parser))};
    }
  }
}

std::optional<ResponseStart> parse_response_start(std::string_view bytes) {
  BeastParser<false> parser(true);
  error_code error;
  const size_t size = bytes.empty() ? 0 : parser.put(bytes, error);
  if (error && error != beast::error::need_more) {
    fail(ErrorCode::kInvalidArgument, "malformed HTTP: {}", error.message());
  }
  if (!parser.head_done()) {
    return std::nullopt;
  }
  return ResponseStart{static_cast<int>(parser.message().result_int()), size};
}

std::string_view reason_phrase(int status) {
  const auto known = beast::int_to_status(static_cast<unsigned>(status));
  return known == beast::status::unknown ? std::string_view()
                                         : std::string_view(beast::obsolete_reason(known));
}

}  // namespace hutch::http
