#pragma once

// hutch-image does all the parsing of strangers' layers, confined to the descriptors that it is
// given. It writes its result to standard output, and the reason for a failure to standard error.
//
//   hutch-image layer ALLOWANCE   Standard input is a tar. The result is its layer file.
//   hutch-image tar               Standard input is a layer file. The result is a tar.
//   hutch-image image KINDS       Standard input is an encoded ImageConfig, or empty. The layer
//                                 files are descriptors 3, 4 and so on, and KINDS has a letter for
//                                 each. The result is the image's file.
namespace hutch::oci {

inline constexpr int kFirstLayerDescriptor = 3;
inline constexpr char kSharedLayer = 's';
inline constexpr char kCopiedLayer = 'c';

// The exit status for input that is over a limit.
inline constexpr int kExitOverLimit = 3;

}  // namespace hutch::oci
