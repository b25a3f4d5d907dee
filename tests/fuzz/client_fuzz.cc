// What the command line reads from a service as it arrives: a listing of files.

#include "base/unix_socket.h"
#include "client/listing.h"
#include "http/writer.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {

namespace {

using http::Json;

Json::Array read_as_listing(const std::string& text) {
  auto [near, far] = make_socket_pair();
  http::Stream client(std::move(near));
  http::Stream service(std::move(far));
  http::BodyWriter(service, http::Response(), http::Framing::of(text.size())).finish(text);
  Json::Array all;
  http::Incoming<http::Response> response = http::read_response(client, "GET", http::kForever);
  client::read_listing(response.body, [&](const Json::Array& entries) {
    all.insert(all.end(), entries.begin(), entries.end());
  });
  return all;
}

}  // namespace

void run(Input& input) {
  constexpr std::string_view kLetters = R"("\{}[],a)";
  Json::Array entries(input.below(5));
  for (Json& entry : entries) {
    std::string path(input.below(8), ' ');
    for (char& letter : path) {
      letter = kLetters[input.below(kLetters.size())];
    }
    entry = Json::Object{{"path", path}};
  }
  std::string text = Json(Json::Object{{"entries", entries}}).dump();
  require(Json(read_as_listing(text)).dump() == Json(entries).dump());

  text.replace(input.below(text.size()), input.below(4), input.text(input.below(4)));
  try {
    read_as_listing(text);
  } catch (const Error& error) {
    require(error.code() != ErrorCode::kInternal);
  }
}

}  // namespace hutch::fuzz
