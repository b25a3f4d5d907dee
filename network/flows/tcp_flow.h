#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "network/flows/flow.h"
#include "network/flows/pump.h"
#include "network/policy/sniffed_protocol.h"
#include "network/proxy/proxy_dial.h"
#include "network/secrets/secret_proxy.h"

namespace hutch::network {

// A guest's TCP connection to the outside. An allowed address is dialled at once, because some
// servers speak first. The guest's first bytes are held back until the name in them, from SNI or
// Host, has been judged. The upstream proxy must not hear of a connection before that, so it is
// dialled only then, or once the guest seems to wait for the server.
class TcpFlow : public Flow {
 public:
  TcpFlow(FlowContext& context, Fd guest, const Endpoint& dialled);
  ~TcpFlow() override;

  bool is_still_allowed() override;

 private:
  enum class Stage : uint8_t { kSniffing, kResolvingClaim, kDialling, kFindingSecrets, kAdmitted };

  void begin() override;
  void advance();
  void note_pending_reply();
  void sniff();
  Refusal judge() const;
  bool must_resolve_claim() const;
  void resolve_claim();
  void decide();
  void dial();
  void dial_proxy(const std::string& name);
  void admit();
  void find_secrets();
  void attach(Fd server);
  void start_relay(const std::function<RelayPool::Handle(Interception)>& start);
  void relay_plain_http(const http::TcpAddress& origin);
  void intercept();
  [[noreturn]] void deny(const std::string& reason) const;

  FlowContext& context_;
  const Destination destination_;
  Stage stage_ = Stage::kSniffing;
  SniffedProtocol::Kind kind_ = SniffedProtocol::Kind::kOther;
  // The name in the guest's SNI or Host, if any.
  std::string claim_;
  bool is_nameless_web_ = false;
  std::optional<Timer> sniff_timer_;
  bool has_dialled_ = false;
  std::optional<ProxyDial> proxy_dial_;

  Fd guest_;
  Fd server_;
  bool is_connected_ = false;
  bool has_guest_finished_ = false;
  bool has_ended_well_ = false;
  EventLoop::Watch guest_watch_;
  EventLoop::Watch server_watch_;
  ReplyTracker tracker_;
  const std::shared_ptr<PendingReply> reply_;
  Pump outbound_;
  Pump inbound_;

  // Set if an HttpRelay stands between the guest and the server.
  std::optional<RelayPool::Handle> relay_;
  // The settings that the relay began under, if it is the secret proxy's.
  std::shared_ptr<const Profile> secrets_profile_;
};

}  // namespace hutch::network
