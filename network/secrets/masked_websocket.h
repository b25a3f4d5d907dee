#pragma once

#include "http/stream.h"
#include "network/secrets/masker.h"

namespace hutch::network {

// Carries a WebSocket both ways until it ends, and masks each of the server's messages, however it
// is cut into frames. A frame that cannot be masked ends it.
void relay_masked_websocket(http::Stream& client, http::Stream& server, Masker masker);

}  // namespace hutch::network
