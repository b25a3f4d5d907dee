#include "base/fail.h"
#include "client/copy.h"

namespace hutch::client {

namespace {

namespace fs = std::filesystem;

class Uploader {
 public:
  Uploader(const RemoteSandbox& sandbox, const CopyOptions& options)
      : sandbox_(sandbox), options_(options) {}

  bool is_folder(const Path& path) const {
    try {
      return call("GET", "stat", path)["type"].text() == "directory";
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kFileNotFound) {
        throw;
      }
      return false;
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth
  void copy(const Path& from, fs::file_status status, const Path& to) const {
    const std::string mode =
        fmt::format("{:o}", static_cast<unsigned>(status.permissions() & fs::perms::all));
    if (fs::is_regular_file(status)) {
      const Fd file = open_file(from, O_RDONLY);
      sandbox_.write_file({{"path", to}, {"mode", mode}, {"user", options_.user}},
                          read_from(file.get()));
    } else if (fs::is_symlink(status)) {
      call("POST", "symlink", to, {{"target", fs::read_symlink(from)}});
    } else if (fs::is_directory(status)) {
      const bool existed = is_folder(to);
      if (!existed) {
        call("POST", "mkdir", to);
      }
      for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
        copy(entry.path(), entry.symlink_status(), to / entry.path().filename());
      }
      // The mode is set last, because it may forbid writing to the folder.
      if (!existed) {
        call("POST", "chmod", to, {{"mode", mode}});
      }
    } else {
      options_.on_skipped(from.native());
    }
  }

 private:
  Json call(std::string method, const std::string& action, const Path& path,
            http::Query query = {}) const {
    query.emplace_back("path", path);
    query.emplace_back("user", options_.user);
    return sandbox_.request(std::move(method), {{"files", action}, std::move(query)});
  }

  const RemoteSandbox& sandbox_;
  const CopyOptions& options_;
};

}  // namespace

void copy_in(const RemoteSandbox& sandbox, const Path& source, const std::string& destination,
             const CopyOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (error) {
    fail_errno(error.value(), fmt::format("read {}", source.native()));
  }
  if (fs::is_other(status)) {
    fail(ErrorCode::kInvalidArgument, "{} is not a file or a folder; pipe it to `hutch write`",
         source.native());
  }
  const Uploader uploader(sandbox, options);
  Path target = destination.empty() ? "." : destination;
  if (!name_of_copy(source).empty() && (!target.has_filename() || uploader.is_folder(target))) {
    target /= name_of_copy(source);
  }
  uploader.copy(source, status, target);
}

}  // namespace hutch::client
