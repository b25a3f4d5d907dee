#include "service/oci/pull.h"

#include "base/fail.h"
#include "base/text.h"
#include "network/hub.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "service/oci/registry.h"

namespace hutch::oci {
namespace {

constexpr const char* kHubHost = "registry-1.docker.io";

Repository open_repository(const Home& home, const PullRequest& request,
                           const MakerOptions& options) {
  const Reference reference = parse_reference(request.reference);
  const bool is_administrator = options.scope.empty();
  const bool is_mirrored = reference.registry == kDockerHub && !request.mirror.empty();
  // A mirror gets its own login, and not Docker Hub's.
  std::string registry = reference.registry;
  if (is_mirrored) {
    const size_t scheme_end = request.mirror.find("://");
    registry = request.mirror.substr(scheme_end == std::string::npos ? 0 : scheme_end + 3);
    registry = registry.substr(0, registry.find('/'));
  }
  const auto given = request.registries.find(registry);
  RegistryAccess access = given != request.registries.end() ? given->second
                          : is_administrator                ? docker_settings_for(registry)
                                                            : RegistryAccess();
  if (is_mirrored) {
    access.plain_http = request.mirror.starts_with("http://");
    access.ca_roots += docker_settings_for(registry).ca_roots;
  }

  const std::string host = registry == kDockerHub ? kHubHost : registry;
  const std::string named_host =
      is_administrator || is_mirrored ? WebAddress::of("https://" + host).host : "";
  const network::Hub& hub = home.impl().hub();
  const auto judge = [&hub, named_host](const std::string& dialled,
                                        const network::Endpoint& endpoint) {
    const network::Refusal closed = hub.judge(endpoint);
    if (closed || dialled == named_host || !hub.tenant_limits().judge(endpoint)) {
      return closed;
    }
    return network::Refusal(fmt::format(
        "{0} is a closed address. The administrator can open it with `hutch serve --open {0}`",
        endpoint.text()));
  };
  return {reference,
          host,
          access,
          {judge, hub.site_roots() + access.ca_roots, options.stop, hub.upstream_proxy()}};
}

}  // namespace

Path helper_of(const Assets& assets) {
  return assets.monitor.parent_path() / "hutch-image";
}

FileLock lock_image_name(const Home& home, const std::string& name, const MakerOptions& options) {
  return FetchedLayers::lock(home.impl().store(), "names of " + options.scope, image_key(name),
                             options.stop);
}

void pull_image(const Home& home, const PullRequest& request, const MakerOptions& options) {
  const auto is_done = [&] {
    return request.only_if_missing && has_image(home, options.scope, request.reference);
  };
  if (is_done()) {
    return;
  }
  const std::string name = checked_new_image_name(home, request.reference);
  options.progress.log(fmt::format("pulling {}\n", name));
  const FileLock alone = lock_image_name(home, name, options);
  if (is_done()) {
    return;
  }
  try {
    Repository repository = open_repository(home, request, options);
    const ImagePlan plan = repository.plan();
    ImageMaker maker(home.impl().store(), options);
    ImageRecord record = maker.make(plan, std::bind_front(&Repository::read_blob, &repository),
                                    repository.identity());
    record.name = name;
    record.origin = "pulled";
    add_image_record(home, std::move(record));
  } catch (const Error& error) {
    home.impl().note_garbage();
    // A plain name that cannot be pulled is most often a slip for one of the local ones.
    const bool may_be_slip =
        request.only_if_missing && is_plain_image_name(name) &&
        (error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kPermissionDenied ||
         error.code() == ErrorCode::kImageNotFound);
    if (may_be_slip) {
      fail(ErrorCode::kImageNotFound,
           "there is no image named {} here, where `hutch image list` shows the others, and it "
           "cannot be pulled: {}",
           quote(name), error.what());
    }
    fail(error.code(), "cannot pull {}: {}", name, error.what());
  }
}

}  // namespace hutch::oci
