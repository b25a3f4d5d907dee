#include <array>

#include "api/e2b/call.h"
#include "api/e2b/entries.h"
#include "api/e2b/envelopes.h"
#include "api/e2b/front_end.h"
#include "api/e2b/routes.h"
#include "base/fail.h"
#include "base/text.h"
#include "sandbox/guest/folders.h"

// The Connect service filesystem.Filesystem.

namespace hutch::api::e2b {
namespace {

using Links = GuestFiles::Links;

// In the order of folders::ChangeType.
constexpr std::array kEventNames{"CREATE", "WRITE", "CHMOD", "REMOVE", "RENAME"};
// A poll gives at most this many of the agent's batches.
constexpr int kMaxBatches = 100;

Entries entries_of(Call& call) {
  return {call.guest_files(), call.stop_token()};
}

void reply_entry(Call& call, const std::string& path) {
  call.reply(Json::Object{{"entry", entries_of(call).at(path)}});
}

// Its absolute path.
std::string find_folder(Call& call, const Input& input) {
  const FileInfo folder = call.guest_files().stat(call.guest_path(input.text("path")),
                                                  Links::kFollow, call.stop_token());
  if (folder.type != FileType::kDirectory) {
    fail(ErrorCode::kNotDirectory, "path is not a directory: {}", quote(folder.path));
  }
  return folder.path;
}

void stat_entry(Call& call) {
  reply_entry(call, call.guest_path(call.any_body().text("path")));
}

void make_folder(Call& call) {
  const std::string path = call.guest_path(call.any_body().text("path"));
  if (const std::optional<FileInfo> found = entries_of(call).find(path, Links::kFollow)) {
    fail(found->type == FileType::kDirectory ? ErrorCode::kAlreadyExists : ErrorCode::kNotDirectory,
         "{} exists already", quote(found->path));
  }
  call.guest_files().make_directory(path, call.stop_token());
  reply_entry(call, path);
}

void move_entry(Call& call) {
  const Input input = call.any_body();
  const std::string destination = call.guest_path(input.required_text("destination"));
  call.guest_files().rename(call.guest_path(input.required_text("source")), destination,
                            call.stop_token());
  reply_entry(call, destination);
}

void remove_entry(Call& call) {
  const std::string path = call.guest_path(call.any_body().required_text("path"));
  try {
    call.guest_files().remove_tree(path, call.stop_token());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
  }
  call.reply(Json::Object());
}

// A listing may be of any length, so it is sent as it is walked.
void list_entries(Call& call) {
  const Input input = call.any_body();
  const std::string folder = find_folder(call, input);
  const auto depth = static_cast<uint32_t>(input.integer("depth", 0, UINT32_MAX).value_or(1));
  FileListing listing = call.guest_files().list(folder, std::max(depth, 1U), call.stop_token());
  Entries entries = entries_of(call);
  http::BodyWriter& writer = call.begin("application/json");
  std::string pending = R"({"entries":[)";
  for (std::string_view separator; std::optional<FileInfo> file = listing.next();) {
    file->path = Path(folder) / file->path;
    pending.append(std::exchange(separator, ",")).append(entries.describe(*file).dump());
    if (pending.size() >= http::Stream::kBufferSize) {
      writer.write(std::exchange(pending, {}));
    }
  }
  writer.finish(pending + "]}");
}

// A watch that is polled outlasts the call that makes it.
Watch begin_watch(Call& call, const Input& input, GuestFolders::Waits waits) {
  const std::string folder = find_folder(call, input);
  const GuestFolders guest(call.guest_files(), waits == GuestFolders::Waits::kYes
                                                   ? call.stop_token()
                                                   : call.service().cleanup_stop_token());
  return {.folder = folder,
          .includes_entries = input.flag("includeEntry") == true,
          .next = guest.watch(folder, {}, input.flag("recursive") == true, waits)};
}

Json::Array next_events(Call& call, const Watch& watch) {
  using enum folders::ChangeType;
  Entries entries = entries_of(call);
  Json::Array events;
  for (const folders::Change& change : watch.next()) {
    if (change.type == kOverflow) {
      fail(ErrorCode::kLimitExceeded, "the folder changed too quickly, and some events were lost");
    }
    Json event = Json::Object{
        {"name", change.path},
        {"type", fmt::format("EVENT_TYPE_{}", kEventNames.at(static_cast<size_t>(change.type)))}};
    if (watch.includes_entries && change.type != kRemoved && change.type != kMovedAway) {
      if (const auto file = entries.find(Path(watch.folder) / change.path, Links::kDescribe)) {
        event.set("entry", entries.describe(*file));
      }
    }
    events.push_back(std::move(event));
  }
  return events;
}

void watch_folder(Call& call) {
  const Watch watch = begin_watch(call, call.only_message(), GuestFolders::Waits::kYes);
  call.stream_messages(R"({"keepalive":{}})", [&] {
    for (std::string messages = envelope(R"({"start":{}})");;) {
      call.exchange().write(std::exchange(messages, {}));
      for (const Json& event : next_events(call, watch)) {
        messages += envelope(Json(Json::Object{{"filesystem", event}}).dump());
      }
    }
  });
}

void create_watcher(Call& call) {
  const auto watcher = std::make_shared<Watchers::Watcher>(
      call.service().limits().admit(call.tenant(), "watchers"),
      call.fleet().find(call.tenant(), call.view().id()),
      begin_watch(call, call.any_body(), GuestFolders::Waits::kNo));
  call.reply(Json::Object{{"watcherId", call.front_end().watchers().add(watcher)}});
}

void poll_watcher(Call& call) {
  const auto watcher = call.front_end().watchers().find(call.view().id(),
                                                        call.any_body().required_text("watcherId"));
  const std::scoped_lock lock(watcher->mutex);
  Json::Array events;
  for (int batches = 0; batches < kMaxBatches; ++batches) {
    const Json::Array batch = next_events(call, watcher->watch);
    if (batch.empty()) {
      break;
    }
    events.insert(events.end(), batch.begin(), batch.end());
  }
  call.reply(Json::Object{{"events", std::move(events)}});
}

void remove_watcher(Call& call) {
  call.front_end().watchers().remove(call.view().id(), call.any_body().required_text("watcherId"));
  call.reply(Json::Object());
}

}  // namespace

Routes filesystem_routes() {
  return {
      {"POST", "/filesystem.Filesystem/Stat", stat_entry},
      {"POST", "/filesystem.Filesystem/MakeDir", make_folder},
      {"POST", "/filesystem.Filesystem/Move", move_entry},
      {"POST", "/filesystem.Filesystem/Remove", remove_entry},
      {"POST", "/filesystem.Filesystem/ListDir", list_entries},
      {"POST", "/filesystem.Filesystem/WatchDir", watch_folder},
      {"POST", "/filesystem.Filesystem/CreateWatcher", create_watcher},
      {"POST", "/filesystem.Filesystem/GetWatcherEvents", poll_watcher},
      {"POST", "/filesystem.Filesystem/RemoveWatcher", remove_watcher},
  };
}

}  // namespace hutch::api::e2b
