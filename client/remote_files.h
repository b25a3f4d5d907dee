#pragma once

#include "client/file_access.h"

namespace hutch::client {

// The files of a service's sandbox, as a user of its guest. An empty `user` is the ordinary one.
class RemoteFiles : public FileAccess {
 public:
  explicit RemoteFiles(RemoteSandbox sandbox, std::string user = {})
      : sandbox_(std::move(sandbox)), user_(std::move(user)) {}

  FileInfo stat(const std::string& path) const override;
  void walk(const std::string& folder,
            const std::function<void(const FileInfo&)>& visit) const override;
  void read(const std::string& path, const ByteSink& sink) const override;
  void write(const std::string& path, uint32_t mode, const ByteSource& source) const override;
  void make_directory(const std::string& path) const override;
  void make_symlink(const std::string& path, const std::string& target) const override;
  void set_mode(const std::string& path, uint32_t mode) const override;

 private:
  http::Query query_of(const std::string& path, http::Query more = {}) const;

  RemoteSandbox sandbox_;
  std::string user_;
};

}  // namespace hutch::client
