#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace hutch {

class Home;
class Sandbox;
struct FleetParts;

// The steps of recovery that failed, by the id of their sandbox, snapshot or volume. The
// housekeeper retries them.
using UnfinishedRecovery = std::map<std::string, std::function<void()>>;

// Reopens what the last service left, and reconciles the database with the Home. The files of a
// sandbox, snapshot or volume are made before its row, and deleted before its row. So:
//
// - A row whose files are gone is erased.
// - Files without a row may hold someone's work, since the row may have been lost. They go to the
//   administrator, under the name "recovered-ID".
// - But a sandbox that provably never served a call is stopped: a spare, or an unfinished start.
// - If the database is stale, any lease or retention may be out of date, so all are removed.
//
// What other programs made in the same Home is left alone.
UnfinishedRecovery recover(FleetParts& parts);

// Null for a sandbox whose create never finished. Opening such a sandbox deletes it.
std::shared_ptr<Sandbox> open_if_made(const std::shared_ptr<Home>& home, const std::string& id);

}  // namespace hutch
