#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace hutch {

struct Fault {
  // The index of the system call that fails, from 0.
  size_t call = 0;
  int error = 0;
  // Every later call fails too, which leaves the files as if the process had been killed.
  bool is_fatal = false;
};

// Intercepts this thread's system calls with Syscall User Dispatch, to make one fail, and to track
// what in a folder is durable. It promises only what POSIX does:
//
// - A file's contents are durable once it is synced, and never after a sync of it has failed.
// - Each change to a folder may or may not survive a power cut, until that folder is synced.
class FaultyDisk {
 public:
  // Takes all that is in the folder now to be durable.
  explicit FaultyDisk(const Path& root);

  // Runs `work`, and returns how many of its system calls could have been failed. `work` must not
  // throw.
  size_t run(const std::function<void()>& work, std::optional<Fault> fault = {});

  // Grows with each call that changes what a power cut could leave.
  size_t changes() const { return changes_; }

  // Makes what a power cut now would leave. `survives` is asked about each unsynced change.
  void copy_after_power_cut(const Path& target, const std::function<bool()>& survives) const;

 private:
  struct Inode;
  // Null for a name that is removed.
  using Entries = std::map<std::string, std::shared_ptr<Inode>>;
  struct Inode {
    bool is_folder = false;
    bool has_lost_writes = false;
    // Each run of data, by its offset.
    std::map<uint64_t, std::string> contents;
    Entries entries;
    std::vector<Entries> unsynced;
  };
  // A path as the *at() calls take it.
  struct Name {
    int folder;
    Path path;
  };
  using Arguments = std::array<long, 6>;

  static void on_signal(int signal, siginfo_t* info, void* context);
  long intercept(long number, const Arguments& arguments);
  long perform(long number, const Arguments& arguments);

  std::shared_ptr<Inode> take_as_durable(const Path& path);
  std::shared_ptr<Inode> inode_at(const Name& name, bool is_new = false);
  std::shared_ptr<Inode> inode_of(int file);
  void note_change(const Name& name, Entries change);
  static void sync(Inode& inode, int file);
  static void copy(const Inode& inode, const Path& target, const std::function<bool()>& survives);

  std::map<ino_t, std::shared_ptr<Inode>> inodes_;
  std::shared_ptr<Inode> root_;
  std::optional<Fault> fault_;
  size_t calls_ = 0;
  size_t changes_ = 0;
};

}  // namespace hutch
