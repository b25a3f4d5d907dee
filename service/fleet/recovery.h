#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace hutch {

class Home;
class Sandbox;
struct FleetParts;

// What could not be settled yet, by id, and how to try again.
using UnfinishedRecovery = std::map<std::string, std::function<void()>>;

// Takes up what the last service left, and settles what a crash left half done. A thing is made
// before its row and deleted before its row, so:
//
// - A row whose thing is gone is erased.
// - A thing without a row may hold someone's work, since the row may have been lost. It goes to the
//   administrator, under the name "recovered-ID".
// - But a sandbox that provably never served a call is stopped: a spare, or an unfinished start.
// - If the database is stale, so may each lease and retention be, and they are removed.
//
// What the service did not make is left alone.
UnfinishedRecovery recover(FleetParts& parts);

// Null for one whose create never finished, which opening it deletes.
std::shared_ptr<Sandbox> open_if_made(const std::shared_ptr<Home>& home, const std::string& id);

}  // namespace hutch
