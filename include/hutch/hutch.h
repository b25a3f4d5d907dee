#pragma once

// All of libhutch. Start with Home (home.h) and Sandbox (sandbox.h), or with Machine (machine.h).

#include "hutch/error.h"
#include "hutch/files.h"
#include "hutch/home.h"
#include "hutch/machine.h"
#include "hutch/processes.h"
#include "hutch/sandbox.h"
