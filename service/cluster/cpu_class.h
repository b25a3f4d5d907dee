#pragma once

#include <cstdint>
#include <string>

// How a saved guest finds the nodes that can restore it.
//
// A class is two hashes of 16 hexadecimal digits. The first is of the CPU as the first release
// offered it, and is the whole class of the guests that it booted. The second is of the CPU as it
// is offered now, and places every other guest.

namespace hutch::cluster {

// What this node advertises, and puts in the manifests of the guests that it starts.
std::string host_cpu_class(uint8_t cpu_level);

// A regular expression for how the classes of suitable nodes begin. An empty class suits any.
// Throws kSnapshotDamaged for a text that is no class.
std::string cpu_class_pattern(const std::string& saved_class);

}  // namespace hutch::cluster
