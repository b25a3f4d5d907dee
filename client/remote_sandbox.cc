#include "client/remote_sandbox.h"

#include <array>

#include "base/fail.h"
#include "base/size.h"

namespace hutch::client {

namespace {

constexpr size_t kPieceSize = 256 * kKiB;

}  // namespace

ProcessStream::ProcessStream(std::unique_ptr<http::Call> call)
    : events_(std::move(call), "the command") {
  id_ = events_.next()["process"]["id"].text();
}

std::optional<OutputPiece> ProcessStream::next() {
  while (exit_.is_null()) {
    const Json event = events_.next();
    const std::string& type = event["type"].text();
    if (type == "stdout" || type == "stderr") {
      return OutputPiece{type == "stderr", http::from_base64(event["data"].text())};
    }
    if (type == "exit") {
      exit_ = event["exit"];
      events_.finish();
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

Json RemoteSandbox::request(const std::string& method, http::Target below, const Json& body,
                            const std::stop_token& stop) const {
  return client_->request(method, target(std::move(below)), body, stop);
}

ProcessStream RemoteSandbox::exec_streaming(const Json& command,
                                            const std::stop_token& stop) const {
  return ProcessStream(client_->open("POST", target({{"exec", "stream"}}), command, stop));
}

bool RemoteSandbox::feed(const std::string& process, std::string_view bytes,
                         const std::stop_token& stop) const {
  const http::Query query{{"close", bytes.empty() ? "true" : "false"}};
  const auto source = [&](std::span<char> buffer) {
    const size_t count = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(count);
    return count;
  };
  return client_
      ->upload("POST", target({{"processes", process, "stdin"}, query}), source, stop)["accepted"]
      .flag();
}

Json RemoteSandbox::write_file(const http::Query& query, const ByteSource& source) const {
  return put({{"files"}, query}, source);
}

void RemoteSandbox::read_file(const http::Query& query, const ByteSink& sink) const {
  const auto call = open({{"files"}, query});
  const auto buffer = std::make_unique_for_overwrite<char[]>(kPieceSize);
  while (const size_t count = call->response().body.read({buffer.get(), kPieceSize})) {
    sink({buffer.get(), count});
  }
}

void RemoteSandbox::list_files(const http::Query& query, const OnEntries& on_entries) const {
  read_listing(open({{"files", "list"}, query})->response().body, on_entries);
}

std::string exact_name(const Json& file, const std::string& field) {
  const Json& encoded = file[field + "Base64"];
  return encoded.is_null() ? file[field].text() : http::from_base64(encoded.text());
}

}  // namespace hutch::client
