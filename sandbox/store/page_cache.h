#pragma once

#include <functional>

#include "base/bytes.h"

namespace hutch {

// Whether the file can be read without I/O. The check takes the same short time for any size: up to
// 8 MiB it looks at every page, and in a larger file it samples 8 MiB, in runs at random offsets.
bool is_in_page_cache(int file);

// Drops the pages that no process has mapped.
void drop_from_page_cache(int file);

// Reads the whole file from the disk, bypassing the page cache and leaving the cache unchanged.
void read_past_page_cache(int file, const std::function<void(Bytes)>& consume);

}  // namespace hutch
