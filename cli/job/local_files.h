#pragma once

#include "client/file_access.h"
#include "sandbox/guest/folders.h"

namespace hutch::cli {

// The files of a sandbox that this process supervises.
class LocalFiles : public client::FileAccess {
 public:
  LocalFiles(const GuestFiles& files, const std::stop_token& stop)
      : files_(files), folders_(files, stop), stop_(stop) {}

  FileType type_of(const std::string& path) const override {
    return files_.stat(path, GuestFiles::Links::kFollow, stop_).type;
  }

  folders::Source read(const std::string& path,
                       const folders::Selection& selection) const override {
    return folders_.read(path, selection);
  }

  folders::Report write(const std::string& path, bool updates,
                        const std::function<folders::Source()>& open) const override {
    return folders_.write(path, updates, open());
  }

 private:
  GuestFiles files_;
  GuestFolders folders_;
  std::stop_token stop_;
};

}  // namespace hutch::cli
