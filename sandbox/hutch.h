#pragma once

// All of libhutch. It is installed as <hutch/hutch.h>, with the headers that it includes.

#include "base/error.h"
#include "sandbox/guest/files.h"
#include "sandbox/guest/processes.h"
#include "sandbox/machine.h"
#include "sandbox/sandbox.h"
