#pragma once

#include "client/file_access.h"
#include "client/remote_sandbox.h"

namespace hutch::client {

// The files of a service's sandbox, as a user of its guest. An empty `user` is the ordinary one.
class RemoteFiles : public FileAccess {
 public:
  explicit RemoteFiles(RemoteSandbox sandbox, std::string user = {})
      : sandbox_(std::move(sandbox)), user_(std::move(user)) {}

  FileType type_of(const std::string& path) const override;
  folders::Source read(const std::string& path, const folders::Selection& selection) const override;
  folders::Report write(const std::string& path, bool updates,
                        const std::function<folders::Source()>& open) const override;

 private:
  http::Query query_of(const std::string& path, http::Query more = {}) const;

  RemoteSandbox sandbox_;
  std::string user_;
};

}  // namespace hutch::client
