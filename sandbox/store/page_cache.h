#pragma once

#include <functional>

#include "base/bytes.h"

namespace hutch {

// Whether reading the file would leave the disk alone. It takes the same short time for any size:
// up to 8 MiB it looks at every page, and beyond that at as many, in runs at random places.
bool is_in_page_cache(int file);

// Drops the pages that no process has mapped.
void drop_from_page_cache(int file);

// Reads all that the disk holds of the file, whatever the page cache has, and leaves that as it is.
void read_past_page_cache(int file, const std::function<void(Bytes)>& consume);

}  // namespace hutch
