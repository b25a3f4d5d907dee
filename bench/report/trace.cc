// The "JSON Object Format" of Chrome's Trace Event Format. Each subject is a process, and each of
// its clients a thread.

#include <algorithm>

#include "base/format.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

using http::Json;

Json track_name(std::string_view kind, size_t process, size_t thread, std::string name) {
  return Json::Object{{"ph", "M"},
                      {"name", kind},
                      {"pid", process},
                      {"tid", thread},
                      {"args", Json::Object{{"name", std::move(name)}}}};
}

Clock::time_point first_start(const Report& report) {
  Clock::time_point first = Clock::time_point::max();
  for (const Level& level : report.levels) {
    for (const Result& result : level.results) {
      for (const Span& span : result.spans) {
        first = std::min(first, span.start);
      }
    }
  }
  return first;
}

void add_span(const Span& span, Clock::time_point origin, size_t process, size_t thread,
              Json::Array& events) {
  // Both ends are rounded, and not the length, so that a phase never sticks out of its step.
  const auto add = [&](const std::string& name, Clock::time_point start, Clock::duration length) {
    const auto begin = std::chrono::floor<std::chrono::microseconds>(start - origin);
    const auto end = std::chrono::floor<std::chrono::microseconds>(start + length - origin);
    events.emplace_back(Json::Object{{"ph", "X"},
                                     {"name", name},
                                     {"cat", span.metric.name},
                                     {"pid", process},
                                     {"tid", thread},
                                     {"ts", begin.count()},
                                     {"dur", (end - begin).count()}});
  };
  add(span.metric.description, span.start, span.length);
  Clock::time_point start = span.start;
  for (const Phase& phase : span.phases) {
    add(phase.description, start, phase.length);
    start += phase.length;
  }
}

}  // namespace

Json to_trace(const Report& report) {
  const Clock::time_point origin = first_start(report);
  Json::Array events;
  // A thread's id must be unique in the whole trace. A process has its first thread's.
  size_t next_id = 1;
  for (const Level& level : report.levels) {
    for (const Result& result : level.results) {
      const size_t process = next_id;
      next_id += level.clients;
      events.push_back(track_name("process_name", process, process,
                                  result.name + clients_suffix(level.clients)));
      for (uint32_t client = 0; client < level.clients; ++client) {
        events.push_back(track_name("thread_name", process, process + client,
                                    fmt::format("client {}", client + 1)));
      }
      for (const Span& span : result.spans) {
        add_span(span, origin, process, process + span.client, events);
      }
    }
  }
  return Json::Object{
      {"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}, {"metadata", report.setting}};
}

}  // namespace hutch::bench
