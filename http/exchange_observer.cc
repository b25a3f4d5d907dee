#include "http/exchange_observer.h"

#include <array>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <deque>
#include <limits>
#include <optional>

#include "http/reader.h"

namespace hutch::http {
namespace {

namespace beast = boost::beast::http;

constexpr size_t kMaxUnanswered = 1024;

// One direction's messages. Their bodies are thrown away.
template <bool kIsRequest>
class MessageStream {
 public:
  using BeastParser = beast::parser<kIsRequest, beast::buffer_body>;

  // Each callback gets the parser. The first two return whether the stream can be followed further.
  bool feed(std::string_view bytes, const auto& on_start, const auto& on_head, const auto& on_end) {
    std::array<char, 16384> body;  // NOLINT(*-member-init): only written
    std::string_view rest = unparsed_.empty() ? bytes : unparsed_.append(bytes);
    boost::beast::error_code error;
    while (!rest.empty() && error != beast::error::need_more) {
      if (!parser_ && !on_start(start_message())) {
        return false;
      }
      parser_->get().body().data = body.data();
      parser_->get().body().size = body.size();
      const bool had_head = parser_->is_header_done();
      error = {};
      rest.remove_prefix(parser_->put(boost::asio::const_buffer(rest.data(), rest.size()), error));
      if ((error && error != beast::error::need_more && error != beast::error::need_buffer) ||
          (!had_head && parser_->is_header_done() && !on_head(*parser_))) {
        return false;
      }
      if (parser_->is_done()) {
        on_end(*parser_);
        parser_.reset();
      }
    }
    unparsed_ = std::string(rest);
    return unparsed_.size() <= kMaxHeadSize;
  }

 private:
  BeastParser& start_message() {
    parser_.emplace();
    parser_->header_limit(kMaxHeadSize);
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    return *parser_;
  }

  std::optional<BeastParser> parser_;
  std::string unparsed_;
};

}  // namespace

struct ExchangeObserver::State {
  MessageStream<true> requests;
  MessageStream<false> responses;
  std::deque<beast::verb> unanswered;
};

ExchangeObserver::ExchangeObserver() : state_(std::make_unique<State>()) {}

ExchangeObserver::~ExchangeObserver() = default;

bool ExchangeObserver::see_requests(std::string_view bytes) {
  std::deque<beast::verb>& unanswered = state_->unanswered;
  const auto on_head = [&](const auto& parser) {
    unanswered.push_back(parser.get().method());
    return unanswered.back() != beast::verb::connect && unanswered.size() <= kMaxUnanswered;
  };
  return state_->requests.feed(
      bytes, [](const auto&) { return true; }, on_head, [](const auto&) {});
}

bool ExchangeObserver::see_responses(std::string_view bytes) {
  std::deque<beast::verb>& unanswered = state_->unanswered;
  const auto on_start = [&](auto& parser) {
    parser.skip(!unanswered.empty() && unanswered.front() == beast::verb::head);
    return !unanswered.empty();
  };
  const auto on_head = [](const auto& parser) { return parser.get().result_int() != 101; };
  const auto on_end = [&](const auto& parser) {
    if (parser.get().result_int() >= 200) {
      unanswered.pop_front();
    }
  };
  return state_->responses.feed(bytes, on_start, on_head, on_end);
}

bool ExchangeObserver::has_unanswered() const {
  return !state_->unanswered.empty();
}

}  // namespace hutch::http
