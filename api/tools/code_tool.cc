#include "api/code/interpreter.h"
#include "api/format.h"
#include "api/tools/images.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "hutch/files.h"
#include "hutch/sandbox.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxCharts = 8;

// A cell's events as a model reads them: the text in its order, and then the images.
class Transcript {
 public:
  void add(const Json& event) {
    const std::string& type = event["type"].text();
    if (type == "result") {
      add_result(event["result"]);
    } else if (type == "exception") {
      const Json& exception = event["exception"];
      const std::string& traceback = exception["traceback"].text();
      add_line(traceback.empty() ? exception["name"].text() + ": " + exception["message"].text()
                                 : traceback);
      has_failed_ = true;
    } else if (type != "end") {
      add_text(event["text"].text());
    } else if (event["timedOut"].is<bool>() && event["timedOut"].flag()) {
      add_line("[The code was interrupted at its timeoutSeconds.]");
    }
  }

  void add_line(std::string_view line) {
    const bool is_mid_line = !text_.bytes.empty() && !text_.bytes.ends_with('\n');
    add_text(fmt::format("{}{}\n", is_mid_line ? "\n" : "", line));
  }

  Json result() && {
    images_.insert(images_.begin(),
                   text_block(text_.size == 0 ? "[No output.]" : output_text(text_, kMaxText)));
    Json result = result_of(std::move(images_));
    result.set("isError", has_failed_);
    return result;
  }

 private:
  void add_text(std::string_view text) {
    text_.bytes += text;
    text_.size += text.size();
    if (text_.bytes.size() > kKeptOutputSize) {
      text_.bytes.erase(kMaxText, text_.bytes.size() - 2 * kMaxText);
    }
  }

  void add_result(const Json& result) {
    for (const char* format : {"text", "markdown", "html"}) {
      if (!result[format].is_null()) {
        add_line(result[format].text());
        break;
      }
    }
    const Json& image = result["png"].is_null() ? result["jpeg"] : result["png"];
    if (image.is_null()) {
      return;
    }
    try {
      if (images_.size() == kMaxCharts) {
        fail(ErrorCode::kLimitExceeded, "Only the first {} images are shown.", kMaxCharts);
      }
      images_.push_back(image_block(http::from_base64(image.text())));
    } catch (const Error& error) {
      add_line(fmt::format("[{}]", error.what()));
    }
  }

  KeptOutput text_;
  Json::Array images_;
  bool has_failed_ = false;
};

std::string still_running(const std::string& id) {
  return fmt::format(
      "[The code is still running, as job {}. Wait for it with runtime_read_job, or interrupt it "
      "with runtime_stop_job. Other code in its context waits for it.]",
      id);
}

}  // namespace

Json run_code_tool(const ToolCall& call) {
  const Json request = read_code_request(call.input);
  const GuestProcesses processes = call.sandbox.processes();
  const std::string id = InterpreterCall::new_id();
  Transcript transcript;
  const bool has_ended =
      call.finish_in_time(id, [&](const std::stop_token& stop, const auto& start_clock) {
        InterpreterCall cell(processes, id, request, stop, GuestProcesses::OnStop::kLeaveRunning);
        record_code(call.managed, request);
        if (request["timeoutSeconds"].is_null()) {
          start_clock();
        }
        for (Json event; event.is_null() || event["type"].text() != "end";) {
          event = cell.next();
          transcript.add(event);
        }
      });
  if (!has_ended) {
    processes.make_job(id, call.stop);
    transcript.add_line(still_running(id));
  }
  return std::move(transcript).result();
}

Json read_code_job(const ToolCall& call, const std::string& id, bool is_running) {
  FileReader log = call.sandbox.files().as_user("0").open(job_log_path(id), {}, call.stop);
  LineSplitter lines(kMaxCodeEventSize);
  Transcript transcript;
  while (const std::optional<std::string> piece = log.next()) {
    lines.add(*piece, [&](std::string_view line) {
      // The agent's own notes are in brackets.
      if (!line.starts_with('[')) {
        transcript.add(read_code_event(line));
      }
    });
  }
  transcript.add_line(is_running ? still_running(id) : "[The job has ended.]");
  return std::move(transcript).result();
}

}  // namespace hutch::api
