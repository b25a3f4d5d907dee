#include <array>

#include "api/call.h"
#include "api/rest/event_stream.h"
#include "api/routes.h"
#include "folders/stream.h"
#include "sandbox/guest/folders.h"

namespace hutch::api {

namespace {

// In the order of folders::ChangeType.
constexpr std::array kChangeNames{"created", "modified", "modified",
                                  "removed", "removed",  "overflow"};

GuestFolders folders_of(Call& call, const Input& query) {
  return {call.sandbox().files().as_user(query.text("user").value_or("")), call.stop_token()};
}

void read_folder(Call& call) {
  const Input query = call.query({"path", "exclude", "gitignore", "contents", "user"});
  const std::string path = query.required_text("path");
  const folders::Selection selection{.exclude = query.texts("exclude"),
                                     .gitignore = query.flag("gitignore").value_or(false),
                                     .has_contents = query.flag("contents").value_or(true)};
  const folders::Source source = folders_of(call, query).read(path, selection);

  call.exchange().set_timeout(http::kForever);
  http::BodyWriter& writer = call.begin("application/octet-stream");
  std::string pending;
  try {
    while (const std::optional<folders::Piece> piece = source()) {
      folders::append_piece(pending, *piece);
      if (pending.size() >= http::Stream::kBufferSize) {
        writer.write(std::exchange(pending, {}));
      }
    }
    folders::append_end(pending);
  } catch (const Error& failure) {
    const Error error = call.service().to_client_error(failure);
    folders::append_error(pending, problem_json(error, status_of(error.code())).dump());
  }
  writer.finish(pending);
}

void write_folder(Call& call) {
  const Input query = call.query({"path", "update", "user"});
  const std::string path = query.required_text("path");
  const bool updates = query.flag("update").value_or(false);
  const GuestFolders guest = folders_of(call, query);
  call.exchange().set_timeout(http::kForever);
  http::BodyReader& body = call.exchange().body();
  folders::StreamReader stream(std::bind_front(&http::BodyReader::read, &body));
  const folders::Report report = guest.write(path, updates, [&] {
    std::optional<folders::Piece> piece = stream.next();
    if (!piece) {
      call.read_body([](std::string_view) {});
      call.keep_alive();
    }
    return piece;
  });
  call.reply(Json::Object{
      {"files", report.files}, {"bytes", report.bytes}, {"replacedNewer", report.replaced_newer}});
}

void watch_folder(Call& call) {
  const Input query = call.query({"path", "exclude", "recursive", "user"});
  const auto next = folders_of(call, query)
                        .watch(query.text("path").value_or("."), query.texts("exclude"),
                               query.flag("recursive").value_or(true));
  stream_events(call, [&] {
    for (std::string lines = "{\"type\":\"start\"}\n";;) {
      call.exchange().write(std::exchange(lines, {}));
      for (const folders::Change& change : next()) {
        lines +=
            event_line("change", "change",
                       Json::Object{{"type", kChangeNames.at(static_cast<size_t>(change.type))},
                                    {"path", change.path},
                                    {"isDirectory", change.is_directory}});
      }
    }
  });
}

}  // namespace

Routes folder_routes() {
  return {
      {"GET", "/v1/sandboxes/{id}/folder", read_folder},
      {"PUT", "/v1/sandboxes/{id}/folder", write_folder},
      {"GET", "/v1/sandboxes/{id}/folder/watch", watch_folder},
  };
}

}  // namespace hutch::api
