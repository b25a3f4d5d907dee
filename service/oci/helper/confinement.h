#pragma once

namespace hutch::oci {

// From now on the process can read and write the descriptors that it has, manage a bounded amount
// of memory, and end. It can open nothing, and can neither see nor signal another process.
void confine_to_descriptors();

}  // namespace hutch::oci
