#include "api/e2b/code_events.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace hutch::api::e2b {
namespace {

// E2B shows a string as itself, and not as its literal.
std::string without_quotes(const std::string& text) {
  const bool is_quoted = text.size() >= 2 && text.front() == text.back() &&
                         (text.front() == '\'' || text.front() == '"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// By column. Null unless the table has all its rows, since nothing else would say that some lack.
Json columns_of(const Json& table) {
  const Json::Array& rows = table["rows"].items();
  const Json::Array& names = table["columns"].items();
  const auto is_whole = [&](const Json& row) { return row.items().size() == names.size(); };
  if (table["totalRows"].integer() != std::ssize(rows) || !std::ranges::all_of(rows, is_whole)) {
    return {};
  }
  Json::Object columns;
  for (const Json& name : names) {
    Json::Array values;
    for (const Json& row : rows) {
      values.push_back(row.items()[columns.size()]);
    }
    columns.push_back({name.text(), std::move(values)});
  }
  return columns;
}

// The guest wrote the chart, so any part of it may be missing or of the wrong kind.
Json::Array items_of(const Json& list) {
  return list.is<Json::Array>() ? list.items() : Json::Array();
}

Json plot_json(const Json& plot) {
  const std::string type = plot["type"].is<std::string>() ? plot["type"].text() : "unknown";
  Json::Array elements = items_of(plot["elements"]);
  if (type == "box") {
    for (Json& box : elements) {
      box = Json::Object{{"label", box["label"]},
                         {"min", box["min"]},
                         {"first_quartile", box["firstQuartile"]},
                         {"median", box["median"]},
                         {"third_quartile", box["thirdQuartile"]},
                         {"max", box["max"]},
                         {"outliers", box["outliers"]}};
    }
  }
  Json result = Json::Object{{"type", type == "box" ? "box_and_whisker" : type},
                             {"title", plot["title"]},
                             {"elements", std::move(elements)}};
  for (const std::string side : {"x", "y"}) {
    if (const Json& axis = plot[side]; !axis.is_null()) {
      for (const char* name : {"label", "unit", "scale", "ticks"}) {
        result.set(side + "_" + name, axis[name]);
      }
      result.set(side + "_tick_labels", axis["tickLabels"]);
    }
  }
  return result;
}

Json chart_json(const Json& chart) {
  if (!chart["type"].is<std::string>() || chart["type"].text() != "grid") {
    return plot_json(chart);
  }
  Json::Array plots = items_of(chart["elements"]);
  std::ranges::transform(plots, plots.begin(), plot_json);
  return Json::Object{{"type", "superchart"}, {"title", chart["title"]}, {"elements", plots}};
}

Json result_line(const Json& result) {
  Json line = Json::Object{{"type", "result"}};
  for (const auto& [name, value] : result.members()) {
    if (name == "isLastValue") {
      line.set("is_main_result", value);
    } else if (name == "text") {
      line.set(name, without_quotes(value.text()));
    } else if (name == "table") {
      line.set("data", columns_of(value));
    } else {
      line.set(name, name == "chart" ? chart_json(value) : value);
    }
  }
  return line;
}

std::string line_of(const Json& message) {
  return message.dump() + "\n";
}

}  // namespace

std::string execute_lines(const Json& event, int64_t now_ns) {
  const std::string& type = event["type"].text();
  if (type == "result") {
    return line_of(result_line(event["result"]));
  }
  if (type == "exception") {
    const Json& exception = event["exception"];
    return line_of(Json::Object{{"type", "error"},
                                {"name", exception["name"]},
                                {"value", exception["message"]},
                                {"traceback", exception["traceback"]}});
  }
  if (type == "end") {
    return line_of(Json::Object{{"type", "number_of_executions"},
                                {"execution_count", event["executionCount"]}}) +
           line_of(Json::Object{{"type", "end_of_execution"}});
  }
  return line_of(Json::Object{{"type", type}, {"text", event["text"]}, {"timestamp", now_ns}});
}

}  // namespace hutch::api::e2b
