#pragma once

namespace hutch {

struct FleetParts;

// Takes up what the last service left, and settles what a crash left half done. A thing is made
// before its row and deleted before its row, so:
//
// - A row whose thing is gone is erased.
// - A sandbox that has no row and is not paused was never handed to a client, or so shortly before
//   a power cut that it holds nothing. It is stopped.
// - Anything else without a row, and everything if the database is new, may hold someone's work. It
//   goes to the administrator, under the name "recovered-ID".
//
// What the service did not make is left alone.
void recover(FleetParts& parts);

}  // namespace hutch
