#include "client/remote_files.h"

#include "base/file_type_names.h"
#include "folders/stream.h"

namespace hutch::client {

namespace {

// Pieces as the body of a request.
class FolderBody {
 public:
  explicit FolderBody(const std::function<folders::Source()>& open) : source_(open()) {}

  size_t read(std::span<char> buffer) {
    while (source_ && pending_.size() < buffer.size()) {
      if (const std::optional<folders::Piece> piece = source_()) {
        folders::append_piece(pending_, *piece);
      } else {
        folders::append_end(pending_);
        source_ = nullptr;
      }
    }
    const size_t count = pending_.copy(buffer.data(), buffer.size());
    pending_.erase(0, count);
    return count;
  }

 private:
  folders::Source source_;
  std::string pending_;
};

}  // namespace

http::Query RemoteFiles::query_of(const std::string& path, http::Query more) const {
  more.emplace_back("path", path);
  more.emplace_back("user", user_);
  return more;
}

FileType RemoteFiles::type_of(const std::string& path) const {
  return file_type_named(
      sandbox_.request("GET", {{"files", "stat"}, query_of(path)})["type"].text());
}

folders::Source RemoteFiles::read(const std::string& path,
                                  const folders::Selection& selection) const {
  http::Query query = query_of(path, {{"gitignore", selection.gitignore ? "true" : "false"},
                                      {"contents", selection.has_contents ? "true" : "false"}});
  for (const std::string& pattern : selection.exclude) {
    query.emplace_back("exclude", pattern);
  }
  const std::shared_ptr<http::Call> call = sandbox_.open({{"folder"}, query});
  const auto stream = std::make_shared<folders::StreamReader>(
      [call](std::span<char> buffer) { return call->response().body.read(buffer); },
      [](std::string_view problem) { return problem_error(Json::parse(problem)); });
  return std::bind_front(&folders::StreamReader::next, stream);
}

folders::Report RemoteFiles::write(const std::string& path, bool updates,
                                   const std::function<folders::Source()>& open) const {
  FolderBody body(open);
  const Json report =
      sandbox_.put({{"folder"}, query_of(path, {{"update", updates ? "true" : "false"}})},
                   {[&](std::span<char> buffer) { return body.read(buffer); },
                    [&] { body = FolderBody(open); }});
  const auto count = [&](const char* name) {
    return static_cast<uint64_t>(report[name].integer());
  };
  return {count("files"), count("bytes"), count("replacedNewer")};
}

}  // namespace hutch::client
