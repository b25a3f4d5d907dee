#pragma once

#include "guest-agent/protocol/messages.h"

namespace hutch::agent {

Stats read_stats();

}  // namespace hutch::agent
