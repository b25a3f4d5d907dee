#include "network/flows/udp_service.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "network/policy/sniffed_protocol.h"

namespace hutch::network {
namespace {

constexpr int kDatagramsPerTurn = 32;
// RFC 4787, REQ-5.
constexpr std::chrono::minutes kIdleTime(2);

using DatagramBuffer = std::array<char, UINT16_MAX>;

}  // namespace

UdpService::UdpService(FlowContext& context, const Link& link) : context_(context), link_(link) {
  for (const LinkSockets* sockets : {&link.ipv4, &link.ipv6}) {
    if (sockets->udp) {
      const auto receive = [this, sockets](uint32_t) { receive_from_guest(*sockets); };
      watches_.push_back(context_.loop.watch(sockets->udp.get(), EPOLLIN, receive));
    }
  }
}

void UdpService::receive_from_guest(const LinkSockets& sockets) {
  DatagramBuffer buffer;  // NOLINT(*-member-init): filled by the kernel
  for (int turn = 0; turn < kDatagramsPerTurn; ++turn) {
    const std::optional<Datagram> datagram = receive_datagram(sockets, buffer);
    if (!datagram) {
      return;
    }
    if (context_.filter.is_for_resolver(datagram->path.dialled)) {
      answer_query(*datagram);
    } else {
      forward(*datagram);
    }
  }
}

// DNS is counted but never held back, or a download at the limit would starve every lookup.
void UdpService::answer_query(const Datagram& datagram) {
  const std::optional<Question> question = parse_question(datagram.payload);
  if (!question) {
    return;
  }
  context_.sent.spend(datagram.payload.size());
  const std::shared_ptr<PendingReply> pending = context_.replies->add(kNoDeadline);
  const auto send_reply = [this, pending, path = datagram.path,
                           asked = *question](std::string reply) {
    reply = fit_for_udp(asked, std::move(reply));
    context_.received.spend(reply.size());
    send_datagram(link_, path, reply);
  };
  context_.resolver.ask(*question, send_reply);
}

void UdpService::forward(const Datagram& datagram) {
  UdpFlow* const flow = find_or_open_flow(datagram);
  if (flow == nullptr) {
    refuse_datagram(link_, datagram.path);
  } else if (context_.sent.allowance() > 0) {
    flow->last_used = Clock::now();
    context_.sent.spend(datagram.payload.size());
    ::send(flow->socket.get(), datagram.payload.data(), datagram.payload.size(), 0);
  }
}

// Null if the path is denied, or cannot be dialled.
UdpService::UdpFlow* UdpService::find_or_open_flow(const Datagram& datagram) {
  const bool is_quic = may_be_quic(datagram.payload, datagram.path.dialled.port);
  const auto found = flows_.find(datagram.path);
  if (found == flows_.end()) {
    return open_flow(datagram.path, is_quic);
  }
  UdpFlow& flow = found->second;
  if (flow.socket && (flow.is_quic || !is_quic)) {
    return &flow;
  }
  flow.is_quic = true;
  if (!admits(flow)) {
    flow.close();
    return nullptr;
  }
  if (flow.socket) {
    return &flow;
  }
  flows_.erase(found);
  return open_flow(datagram.path, true);
}

Refusal UdpService::judge(const UdpFlow& flow) const {
  const EgressFilter& filter = context_.filter;
  const Refusal refusal = flow.is_quic ? filter.judge_nameless(flow.destination, "QUIC")
                                       : filter.judge(flow.destination, "");
  return refusal ? refusal : filter.judge_udp(flow.destination);
}

bool UdpService::admits(const UdpFlow& flow) const {
  const Refusal refusal = judge(flow);
  if (refusal) {
    context_.filter.record("udp", flow.destination, "", *refusal);
  }
  return !refusal;
}

UdpService::UdpFlow* UdpService::open_flow(const UdpPath& path, bool is_quic) try {
  EgressFilter& filter = context_.filter;
  UdpFlow flow{
      .destination = filter.locate(path.dialled), .last_used = Clock::now(), .is_quic = is_quic};
  if (!admits(flow)) {
    return nullptr;
  }
  // UDP has no close, so at the limit the least recently used flow makes room.
  flow.descriptors = context_.descriptors.try_claim(DescriptorShare::kUdpFlow);
  if (!flow.descriptors && flows_.empty()) {
    filter.record("udp", flow.destination, "", DescriptorShare::kUsedUp);
    return nullptr;
  }
  if (!flow.descriptors || flows_.size() >= filter.profile()->settings().max_connections) {
    const auto last_use = [](const auto& entry) { return entry.second.last_used; };
    const auto oldest = std::ranges::min_element(flows_, {}, last_use);
    flow.descriptors = std::move(oldest->second.descriptors);
    flows_.erase(oldest);
  }
  flow.socket = filter.dial(flow.destination, SOCK_DGRAM);
  flow.watch = context_.loop.watch(flow.socket.get(), EPOLLIN,
                                   [this, path](uint32_t) { receive_from_server(path); });
  if (!idle_timer_) {
    idle_timer_.emplace(context_.loop, [this] { close_idle_flows(); });
    idle_timer_->start(kIdleTime);
  }
  return &flows_.emplace(path, std::move(flow)).first->second;
} catch (const Error&) {
  return nullptr;
}

void UdpService::receive_from_server(UdpPath path) {
  UdpFlow& flow = flows_.at(path);
  DatagramBuffer buffer;  // NOLINT(*-member-init): filled by the kernel
  for (int turn = 0; turn < kDatagramsPerTurn; ++turn) {
    const ssize_t size = ::recv(flow.socket.get(), buffer.data(), buffer.size(), 0);
    if (size < 0) {
      if (errno == ECONNREFUSED) {
        refuse_datagram(link_, path);
      }
      return;
    }
    if (context_.received.allowance() > 0) {
      flow.last_used = Clock::now();
      context_.received.spend(size);
      send_datagram(link_, path, {buffer.data(), static_cast<size_t>(size)});
    }
  }
}

void UdpService::close_idle_flows() {
  const Deadline cutoff = Clock::now() - kIdleTime;
  std::erase_if(flows_, [&](const auto& entry) { return entry.second.last_used <= cutoff; });
  if (flows_.empty()) {
    idle_timer_.reset();
  } else {
    idle_timer_->start(kIdleTime);
  }
}

void UdpService::review() {
  for (auto& [path, flow] : flows_) {
    if (judge(flow)) {
      flow.close();
    }
  }
  // Closed QUIC flows stay. Only a connection's first datagrams can be recognized as QUIC, so if
  // the flow were forgotten, the later ones would open a new flow as plain UDP.
  std::erase_if(flows_,
                [](const auto& entry) { return !entry.second.socket && !entry.second.is_quic; });
}

}  // namespace hutch::network
