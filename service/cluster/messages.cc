#include "service/cluster/messages.h"

#include "base/fail.h"

namespace hutch::cluster {
namespace {

using std::chrono::nanoseconds;

// The service adds a run's duration to its start, and subtracts CPU times, in 64 bits.
void check_report(const Report& report) {
  if (report.state < SandboxState::kRunning || report.state > SandboxState::kStopped) {
    fail(ErrorCode::kMalformedData, "a node reports an unknown state");
  }
  if (report.started < 0 || report.duration < 0 || report.cpu_time < 0 ||
      report.duration > INT64_MAX - report.started) {
    fail(ErrorCode::kMalformedData, "a node reports impossible times");
  }
}

network::Settings get_settings(Decoder& decoder) {
  auto settings = decoder.get<network::Settings>();
  if (settings.mode > network::Mode::kNone) {
    fail(ErrorCode::kMalformedData, "a message has an unknown network mode");
  }
  return settings;
}

}  // namespace

DenialEntry DenialEntry::of(const network::Denial& denial) {
  return {denial, denial.time.time_since_epoch().count()};
}

network::Denial DenialEntry::with_time() const {
  network::Denial whole = denial;
  whole.time = std::chrono::system_clock::time_point(nanoseconds(time));
  return whole;
}

ReportAnswer decode_report_answer(std::string_view body) {
  Decoder decoder(to_bytes(body));
  ReportAnswer answer{.report = decoder.get<Report>(),
                      .health = get_appended<Health>(decoder),
                      .denials = get_appended<Denials>(decoder)};
  check_report(answer.report);
  return answer;
}

std::string encode_network_answer(const NetworkStatus& status) {
  Denials denials;
  for (const network::Denial& denial : status.denials) {
    denials.push_back(DenialEntry::of(denial));
  }
  return encode(status.settings, denials, status.settings.granted);
}

NetworkStatus decode_network_answer(std::string_view body) {
  Decoder decoder(to_bytes(body));
  NetworkStatus status{.settings = get_settings(decoder)};
  for (const DenialEntry& entry : decoder.get<Denials>()) {
    status.denials.push_back(entry.with_time());
  }
  status.settings.granted = get_appended<network::Grants>(decoder);
  return status;
}

std::string encode_network_change(const NetworkChange& change) {
  return encode(change.settings, change.secrets, change.settings.granted);
}

NetworkChange decode_network_change(std::string_view body) {
  Decoder decoder(to_bytes(body));
  NetworkChange change{.settings = get_settings(decoder), .secrets = decoder.get<Secrets>()};
  change.settings.granted = get_appended<network::Grants>(decoder);
  return change;
}

}  // namespace hutch::cluster
