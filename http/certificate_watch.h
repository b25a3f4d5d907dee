#pragma once

#include "base/file.h"
#include "http/tls.h"
#include "hutch/log.h"

namespace hutch::http {

// As TlsContext::server(chain, key), but a thread looks at the files each second, and new
// connections get what they hold. A pair that cannot be used is logged, and the last good one stays
// in force.
TlsContext watch_certificate(const Path& chain, const Path& key, Log log);

}  // namespace hutch::http
