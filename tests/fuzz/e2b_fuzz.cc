// What the E2B front end parses. Each stream must give the same result however it is cut up.

#include <zlib.h>

#include <algorithm>
#include <array>

#include "api/code/events.h"
#include "api/e2b/code_events.h"
#include "api/e2b/egress.h"
#include "api/e2b/envelopes.h"
#include "api/e2b/gunzip.h"
#include "api/e2b/multipart.h"
#include "api/e2b/recipe.h"
#include "base/format.h"
#include "base/timestamp.h"
#include "hutch/error.h"
#include "network/address.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

namespace e2b = api::e2b;
using http::Json;

void feed_in_pieces(Input& input, std::string_view bytes, auto& reader) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, 1 + input.below(40));
    reader.add(piece);
    bytes.remove_prefix(piece.size());
  }
  reader.finish();
}

// Feeds `whole`, or at times a damaged copy. Returns whether it was whole.
bool feed(Input& input, const std::string& whole, auto& reader) {
  const std::string bytes = input.one_in(2) ? input.damage(whole) : whole;
  try {
    feed_in_pieces(input, bytes, reader);
  } catch (const Error&) {
    require(bytes != whole);
    throw;
  }
  return bytes == whole;
}

void fuzz_multipart(Input& input) {
  constexpr std::array kTraps{"\r\n", "--", "\r\n--edg", "edge", "\r\n\r\n", "x"};
  std::vector<std::string> sent(input.below(4));
  std::string body = input.one_in(4) ? "a preamble\r\n" : "";
  for (std::string& contents : sent) {
    for (uint32_t count = input.below(8); count > 0; --count) {
      contents += kTraps.at(input.below(kTraps.size()));
    }
    if (("\r\n" + contents).find("\r\n--edge") != std::string::npos) {
      contents.clear();
    }
    body += fmt::format(
        "--edge\r\ncontent-disposition: form-data; filename=\"a;\\\"b\"; name=file\r\n\r\n{}\r\n",
        contents);
  }
  std::vector<std::string> received;
  bool has_names = true;
  e2b::MultipartReader reader(R"(multipart/form-data; charset=utf-8; Boundary="edge")",
                              {.begin =
                                   [&](const e2b::MultipartReader::Part& part) {
                                     has_names &= part.field == "file" && part.file_name == "a;\"b";
                                     received.emplace_back();
                                   },
                               .add = [&](std::string_view bytes) { received.back() += bytes; },
                               .end = [] {}});
  require(!feed(input, body + "--edge--\r\n", reader) || (received == sent && has_names));
}

void fuzz_envelopes(Input& input) {
  std::vector<std::string> sent(input.below(4));
  std::string stream;
  for (std::string& text : sent) {
    text.assign(input.below(300), 'a');
    stream += e2b::envelope(Json(Json::Object{{"text", text}}).dump());
  }
  std::vector<std::string> received;
  e2b::EnvelopeReader reader(
      [&](const api::Input& message) { received.push_back(message.text("text").value_or("")); });
  require(!feed(input, stream, reader) || received == sent);
}

std::string gzip(std::string text) {
  z_stream stream{};
  require(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(::deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  require(::deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

void fuzz_gzip(Input& input) {
  const std::string first = input.text(input.below(20));
  const std::string second(size_t{input.below(5)} * 16 * kKiB, 'z');
  std::string received;
  e2b::Gunzip reader([&](std::string_view bytes) { received += bytes; });
  require(!feed(input, gzip(first) + gzip(second), reader) || received == first + second);
}

// In E2B an address is denied if a deny rule has it and no allow rule does.
void fuzz_egress(Input& input) {
  const auto some_address = [&] {
    return fmt::format("8.8.{}.{}", input.below(2), input.below(256));
  };
  const auto some_rules = [&] {
    std::vector<std::string> rules(input.below(4));
    std::ranges::generate(rules, [&] {
      const std::string address = some_address();
      return fmt::format("{}/{}", address, input.one_in(8) ? 0 : 22 + input.below(11));
    });
    return rules;
  };
  const e2b::EgressRules rules{some_rules(), some_rules()};
  network::Settings settings;
  e2b::apply_egress(rules, true, settings);
  const auto address = network::Address::of(some_address());
  const auto has = [&](const std::vector<std::string>& list) {
    return std::ranges::any_of(list, [&](const std::string& rule) {
      const auto range = network::Prefix::of(rule);
      return address.truncated(range.length) == range.address.truncated(range.length);
    });
  };
  const bool passes =
      !has(settings.deny) && (settings.mode == network::Mode::kPublic ||
                              (settings.mode == network::Mode::kAllowList && has(settings.allow)));
  require(passes == (has(rules.allow) || !has(rules.deny)));
}

void fuzz_recipe(Input& input) {
  const std::string text = input.damage(
      R"({"fromImage":"a","fromImageRegistry":{"type":"gcp","serviceAccountJson":"b"},"steps":[
      {"type":"COPY","args":["a/*","b"],"filesHash":"c"},{"type":"ENV","args":["a","b"]}]})");
  for (const e2b::Step& step : e2b::read_recipe({Json::parse(text), api::any_fields()}).steps) {
    require(!step.text().empty());
    e2b::folder_before_wildcard(step.argument(0));
  }
}

void fuzz_result(Input& input) {
  const std::string line = input.damage(
      R"({"type":"result","isLastValue":true,"text":"'a'","table":{"columns":["a","b"],"index":[0],
      "rows":[[1,2]],"totalRows":1},"chart":{"type":"grid","elements":[{"type":"box","x":{},"elements":[{}]}]}})");
  require(e2b::execute_lines(api::read_code_event(line), 0).ends_with("}\n"));
}

void fuzz_time(Input& input) {
  const int64_t milliseconds = input.any<uint32_t>() * int64_t{997};
  const std::string text = format_time(milliseconds);
  require(format_time(parse_time(text)) == text);
  parse_time(input.damage("2027-01-02T03:04:05.678901+01:30"));
}

}  // namespace

void run(Input& input) {
  for (const auto target : {fuzz_multipart, fuzz_envelopes, fuzz_gzip, fuzz_egress, fuzz_recipe,
                            fuzz_result, fuzz_time}) {
    try {
      target(input);
    } catch (const Error& error) {
      using enum ErrorCode;
      const ErrorCode code = error.code();
      require(code == kInvalidArgument || code == kLimitExceeded || code == kUnsupported);
    }
  }
}

}  // namespace hutch::fuzz
