#pragma once

#include <cstdint>
#include <string>

// A CPU class decides which nodes can restore a saved guest.
//
// A class is two hashes of 16 hexadecimal digits each. The first covers the CPU features that
// Hutch's first release offered to guests. Manifests of that release have this hash alone, and are
// matched by it. The second covers the features that are offered now, and later manifests are
// matched by that.

namespace hutch::cluster {

// What this node advertises, and puts in the manifests of the guests that it starts.
std::string host_cpu_class(uint8_t cpu_level);

// A regular expression that matches the start of each suitable node's class. An empty
// `saved_class` matches every node.
// Throws kSnapshotDamaged for a text that is no class.
std::string cpu_class_pattern(const std::string& saved_class);

}  // namespace hutch::cluster
