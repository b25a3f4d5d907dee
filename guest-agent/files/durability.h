#pragma once

#include "base/file.h"

// Calls that make a change survive a crash. Each blocks for as long as the disk takes.

namespace hutch::agent {

// Writes a file's data out, so that a name which the file gets later never refers to partial data
// after a crash. The data is durable only after a later sync. `path` is for the error message.
void write_back(int file, const Path& path);

// Syncs a file's data, its attributes and the names that it has been given.
void sync_open_file(int file, const Path& path);

// Syncs the folder's entries, and every earlier change of names and attributes on its file system.
void sync_folder(const Path& folder);

// Syncs all of the file system that holds the path.
void sync_file_system(const Path& path);

}  // namespace hutch::agent
