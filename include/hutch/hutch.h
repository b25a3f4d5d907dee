#pragma once

// All of libhutch. It is installed as <hutch/hutch.h>, with the headers that it includes.

#include "hutch/error.h"
#include "hutch/files.h"
#include "hutch/machine.h"
#include "hutch/processes.h"
#include "hutch/sandbox.h"
