#pragma once

#include <stop_token>

#include "client/file_access.h"
#include "hutch/files.h"

namespace hutch::cli {

// The files of a sandbox that this process has open.
class LocalFiles : public client::FileAccess {
 public:
  LocalFiles(GuestFiles files, std::stop_token stop)
      : files_(std::move(files)), stop_(std::move(stop)) {}

  FileInfo stat(const std::string& path) const override;
  void walk(const std::string& folder,
            const std::function<void(const FileInfo&)>& visit) const override;
  void read(const std::string& path, const client::ByteSink& sink) const override;
  void write(const std::string& path, uint32_t mode,
             const client::ByteSource& source) const override;
  void make_directory(const std::string& path) const override;
  void make_symlink(const std::string& path, const std::string& target) const override;
  void set_mode(const std::string& path, uint32_t mode) const override;

 private:
  GuestFiles files_;
  std::stop_token stop_;
};

}  // namespace hutch::cli
