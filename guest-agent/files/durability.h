#pragma once

#include "base/file.h"

// What makes a change outlast a crash. Each of these waits for as long as the disk does.

namespace hutch::agent {

// Writes out a file's data, so that a name which it gets later never leads to a part of it. Only a
// later sync makes it durable. `path` is for the error.
void write_back(int file, const Path& path);

// A file's data, its attributes and the names that it has been given.
void sync_open_file(int file, const Path& path);

// The folder's entries, and every earlier change of names and attributes on its file system.
void sync_folder(const Path& folder);

}  // namespace hutch::agent
