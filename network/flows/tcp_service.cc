#include "network/flows/tcp_service.h"

#include "base/fail.h"
#include "network/flows/dns_flow.h"
#include "network/flows/tcp_flow.h"

namespace hutch::network {
namespace {

constexpr std::chrono::milliseconds kRetryDelay(100);

}  // namespace

TcpService::TcpService(FlowContext& context, const Link& link)
    : context_(context), link_(link), retry_timer_(context.loop, [this] { listen(); }) {
  listen();
}

void TcpService::listen() {
  for (const int listener : {link_.ipv4.tcp.get(), link_.ipv6.tcp.get()}) {
    if (listener >= 0) {
      const auto accept = [this, listener](uint32_t) { accept_from(listener); };
      watches_.push_back(context_.loop.watch(listener, EPOLLIN, accept));
    }
  }
}

void TcpService::accept_from(int listener) {
  Fd guest(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (guest) {
    admit(std::move(guest));
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    // Out of descriptors or memory. The connection stays queued, and would spin the loop.
    watches_.clear();
    retry_timer_.start(kRetryDelay);
  }
}

void TcpService::admit(Fd guest) {
  EgressFilter& filter = context_.filter;
  const Endpoint dialled = Endpoint::local_end_of(guest.get());
  if (const uint32_t limit = filter.profile()->settings().max_connections; flows_.size() >= limit) {
    filter.record("tcp", {dialled}, "",
                  fmt::format("the sandbox is at its limit of {} connections", limit));
    return;
  }
  FairShare::Claim descriptors = context_.descriptors.try_claim(DescriptorShare::kTcpFlow);
  if (!descriptors) {
    filter.record("tcp", {dialled}, "", DescriptorShare::kUsedUp);
    return;
  }
  std::shared_ptr<Flow> flow;
  if (filter.is_for_resolver(dialled)) {
    flow = std::make_shared<DnsFlow>(context_, std::move(guest));
  } else {
    flow = std::make_shared<TcpFlow>(context_, std::move(guest), dialled);
  }
  flows_.emplace(flow.get(), flow);
  flow->start(std::move(descriptors), [this, key = flow.get()] { flows_.erase(key); });
}

void TcpService::review() {
  std::erase_if(flows_, [](const auto& entry) { return !entry.second->is_still_allowed(); });
}

}  // namespace hutch::network
