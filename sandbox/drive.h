#pragma once

#include "hutch/fd.h"
#include "hutch/machine.h"

namespace hutch {

// Opens a bare machine's drive, and locks it for as long as the file is open anywhere.
Fd open_drive(const MachineOptions::Drive& drive);

}  // namespace hutch
