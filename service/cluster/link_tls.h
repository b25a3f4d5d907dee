#pragma once

#include "base/file.h"
#include "http/tls.h"

namespace hutch::cluster {

enum class LinkEnd { kService, kNode };

// TLS 1.3 with a pre-shared key that is derived from the cluster's. Each end thereby proves that it
// has that key, and there are no certificates to issue.
http::TlsContext make_link_tls(LinkEnd end, const Path& key_file);

}  // namespace hutch::cluster
