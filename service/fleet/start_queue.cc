#include "service/fleet/start_queue.h"

#include <thread>

#include "base/fail.h"

namespace hutch {
namespace {

// A start spends much of its time waiting for other processes and for the disk.
constexpr size_t kTurnsPerCpu = 8;
// A start that takes longer is not short of CPU, but waits for a slow disk, node or guest.
constexpr std::chrono::seconds kTurnLapse(5);

}  // namespace

StartQueue::StartQueue()
    : turns_(kTurnsPerCpu * std::max(1U, std::thread::hardware_concurrency()), kTurnLapse) {}

FairShare::Claim StartQueue::take_place(const Tenant& tenant) {
  FairShare::Claim place = places_.try_claim({tenant.name});
  if (!place) {
    fail(ErrorCode::kTooManyRequests,
         "{} of your creates and forks are under way, which is your share of the queue: try again "
         "when some have ended",
         places_.held({tenant.name}));
  }
  return place;
}

}  // namespace hutch
