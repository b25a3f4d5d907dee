#include <unistd.h>

#include "api/call.h"
#include "api/rest/event_stream.h"
#include "api/rest/image_json.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/io.h"
#include "sandbox/home_impl.h"
#include "sandbox/image_name.h"
#include "sandbox/images.h"
#include "sandbox/store/store.h"

namespace hutch::api {

namespace {

constexpr auto kProgressInterval = std::chrono::milliseconds(250);
constexpr size_t kMaxBuildOptionsSize = kMiB;
constexpr uint64_t kBytesBetweenChecks = 32 * kMiB;

Json describe_image(const Call& call, const std::string& name) {
  return image_json(normal_image_name(name),
                    find_image_record(call.fleet().home(), image_scope_of(call.tenant()), name));
}

// Passes the request's body on, up to the size of an image, and while the host has room.
void read_upload(Call& call, const std::function<void(std::string_view)>& consume) {
  uint64_t size = 0;
  call.stream_body([&](std::string_view piece) {
    if (size % kBytesBetweenChecks < piece.size()) {
      call.fleet().images().check_room();
    }
    size += piece.size();
    if (std::max(size, call.exchange().body().length().value_or(0)) > kMaxImageSize) {
      fail(ErrorCode::kLimitExceeded, "an image has at most {}", format_size(kMaxImageSize));
    }
    consume(piece);
    return true;
  });
}

// Answers with the events of `work`, which makes the image `name`.
void stream_progress(Call& call, const std::string& name,
                     const std::function<void(const oci::Progress&)>& work) {
  http::Exchange& exchange = call.exchange();
  call.begin("application/x-ndjson");
  exchange.write(kPingLine);
  exchange.keep_alive(kPingLine);
  Deadline next_report;
  const oci::Progress progress{
      .log = [&](std::string_view text) { exchange.write(event_line("log", "text", text)); },
      .fetched =
          [&](uint64_t done, uint64_t total) {
            if (done == total || Clock::now() >= next_report) {
              next_report = Clock::now() + kProgressInterval;
              const Json event =
                  Json::Object{{"type", "progress"}, {"bytes", done}, {"totalBytes", total}};
              exchange.write(event.dump() + "\n");
            }
          }};
  std::string last_line;
  try {
    work(progress);
    last_line = event_line("done", "image", describe_image(call, name));
  } catch (const Error& failure) {
    last_line = error_line(call.service().to_client_error(failure));
  }
  exchange.finish(last_line);
}

void list_images(Call& call) {
  Json::Array images;
  for (const std::string& name : image_names(call.fleet().home(), image_scope_of(call.tenant()))) {
    images.push_back(describe_image(call, name));
  }
  call.reply(Json::Object{{"images", std::move(images)}});
}

void pull_image(Call& call) {
  const oci::PullRequest request = read_pull_request(call.json());
  Images& images = call.fleet_to_add_to().images();
  stream_progress(call, request.reference, [&](const oci::Progress& progress) {
    images.pull(call.tenant(), request, progress, call.stop_token());
  });
}

// The context is kept in a file, so that the upload need not wait for the builder.
void handle_build_image(Call& call) {
  Fleet& fleet = call.fleet_to_add_to();
  const Fd context = open_file(fleet.home().impl().store().root(), O_RDWR | O_TMPFILE);
  std::string first_line;
  std::optional<BuildRequest> request;
  const auto read_options = [&] {
    request = read_build_request(Json::parse(first_line, kJsonLimits));
    checked_new_image_name(fleet.home(), request->tag);
  };
  read_upload(call, [&](std::string_view piece) {
    if (!request) {
      const size_t end = piece.find('\n');
      first_line += piece.substr(0, end);
      if (first_line.size() > kMaxBuildOptionsSize) {
        fail(ErrorCode::kLimitExceeded, "a build's options, with its Dockerfile, have at most {}",
             format_size(kMaxBuildOptionsSize));
      }
      if (end == piece.npos) {
        return;
      }
      read_options();
      piece.remove_prefix(end + 1);
    }
    write_all(context.get(), to_bytes(piece));
  });
  if (!request) {
    read_options();
  }
  check(::lseek(context.get(), 0, SEEK_SET), "rewind the context");
  request->context = file_size(context.get()) > 0 ? context.get() : -1;
  stream_progress(call, request->tag, [&](const oci::Progress& progress) {
    fleet.images().build(call.tenant(), *request, progress, call.stop_token());
  });
}

void import_image(Call& call) {
  const std::string name = call.query({"name"}).required_text("name");
  const oci::Source archive = [&](const oci::Sink& sink) {
    read_upload(call, [&](std::string_view piece) { sink(to_bytes(piece)); });
    call.keep_alive();
  };
  call.fleet().images().import(call.tenant(), name, archive, call.stop_token());
  call.reply(describe_image(call, name));
}

void prune_images(Call& call) {
  const bool all = call.body({"all"}).flag("all").value_or(false);
  call.keep_alive();
  const PruneResult result = call.fleet().images().prune(call.tenant(), all, call.stop_token());
  call.reply(Json::Object{{"deleted", result.deleted}, {"freedBytes", result.freed_bytes}});
}

void put_image(Call& call) {
  add_image_file(call.fleet().home(), call.parameter("image"), [&](int file) {
    read_upload(call, [&](std::string_view piece) { write_all(file, to_bytes(piece)); });
  });
  call.record_event(EventType::kCreated, {{"image", call.parameter("image")}});
  call.reply_empty();
}

void delete_image(Call& call) {
  call.fleet().images().remove(call.tenant(), call.parameter("image"));
  call.reply_empty();
}

}  // namespace

Routes image_routes() {
  return {
      {"GET", "/v1/images", list_images},
      {"POST", "/v1/image-pulls", pull_image},
      {"POST", "/v1/image-builds", handle_build_image},
      {"POST", "/v1/image-imports", import_image},
      {"POST", "/v1/image-prunes", prune_images},
      {"PUT", "/v1/images/{image}", put_image, Access::kAdministrator},
      {"DELETE", "/v1/images/{image}", delete_image},
  };
}

}  // namespace hutch::api
