#pragma once

#include <functional>
#include <string>

#include "client/remote_sandbox.h"
#include "hutch/file_types.h"

namespace hutch::client {

// What a copy needs of a guest's files. The methods are those of GuestFiles.
class FileAccess {
 public:
  virtual ~FileAccess() = default;

  virtual FileInfo stat(const std::string& path) const = 0;
  // All that is below the folder, each folder before its contents.
  virtual void walk(const std::string& folder,
                    const std::function<void(const FileInfo&)>& visit) const = 0;
  virtual void read(const std::string& path, const ByteSink& sink) const = 0;
  virtual void write(const std::string& path, uint32_t mode, const ByteSource& source) const = 0;
  virtual void make_directory(const std::string& path) const = 0;
  virtual void make_symlink(const std::string& path, const std::string& target) const = 0;
  virtual void set_mode(const std::string& path, uint32_t mode) const = 0;
};

}  // namespace hutch::client
