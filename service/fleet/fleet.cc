#include "service/fleet/fleet.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/image_name.h"
#include "sandbox/labels.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/sandbox_options.h"
#include "sandbox/shape.h"
#include "sandbox/store/store.h"
#include "service/fleet/descriptors.h"
#include "service/fleet/housekeeper.h"
#include "service/fleet/images.h"
#include "service/fleet/parts.h"
#include "service/fleet/reports.h"
#include "service/fleet/shutdown_pauses.h"

namespace hutch {
namespace {

// For the time until the sandboxes are registered, and count their own.
FairShare::Claim claim_descriptors(FleetParts& parts, const Tenant& tenant, size_t sandboxes) {
  FairShare::Claim claim = parts.home->impl().descriptors().try_claim(
      sandboxes_of(tenant), sandboxes * (kDescriptorsPerSandbox + kDescriptorsPerRun));
  if (!claim) {
    fail(ErrorCode::kTooManyRequests, "{}", kNoDescriptorsForSandboxes);
  }
  return claim;
}

Amounts amounts_of_new(const Shape& shape, uint32_t count, uint64_t stored_bytes_of_each) {
  Amounts amounts = amounts_of_run(shape, count);
  amounts[Resource::kSandboxes] = count;
  amounts[Resource::kStoredBytes] = static_cast<double>(count * stored_bytes_of_each);
  return amounts;
}

// In a cluster, a plain name may be that of an EROFS file which only the nodes have.
bool is_on_nodes(const FleetParts& parts, const std::string& image) {
  return parts.home->impl().remote() != nullptr && is_plain_image_name(image) &&
         !has_recipe(normal_image_name(image));
}

// A template takes far longer than a start, so it is made before the create takes its turn.
void prepare_template(FleetParts& parts, const Tenant& tenant, const SandboxOptions& options,
                      const std::stop_token& stop) {
  if (options.snapshot_id || options.cold_boot || parts.home->impl().remote()) {
    return;
  }
  const auto check_first = [&] { check_options(*parts.home, options); };
  if (parts.home->impl().templates().prepare(checked_shape(options.shape), options.image_scope,
                                             tenant.name, check_first, stop)) {
    parts.has_garbage = true;
  }
}

// Gives each new sandbox a record, which is `model` with an id and times, and adds the sandbox to
// the registry. If the records cannot be written, the sandboxes are stopped.
std::vector<std::shared_ptr<ManagedSandbox>> register_new(
    FleetParts& parts, const std::vector<std::shared_ptr<Sandbox>>& sandboxes, SandboxRecord model,
    std::optional<std::chrono::seconds> lease, std::vector<VolumeLocks::Claim> claims,
    Quotas::Claim& quota, const std::optional<std::string>& snapshot_id = {}) {
  model.created = parts.host_clock.date();
  model.last_active = parts.clock.now();
  if (lease) {
    model.lease = Lease{.term = *lease, .ends = model.last_active + *lease};
  }
  std::vector<SandboxRecord> records(sandboxes.size(), model);
  try {
    parts.database.transaction([&] {
      for (size_t index = 0; index < sandboxes.size(); ++index) {
        records[index].id = sandboxes[index]->id();
        parts.records.insert(records[index]);
      }
    });
    for (const SandboxRecord& record : records) {
      remove_file(parts.folder_of(record.id).unclaimed_marker());
    }
  } catch (const Error&) {
    for (const std::shared_ptr<Sandbox>& sandbox : sandboxes) {
      sandbox->stop();
    }
    throw;
  }

  std::vector<std::shared_ptr<ManagedSandbox>> registered;
  for (size_t index = 0; index < sandboxes.size(); ++index) {
    const SandboxRecord& record = records[index];
    registered.push_back(ManagedSandbox::add_to_fleet(parts, record, sandboxes[index],
                                                      std::move(claims[index]), quota));
    ManagedSandbox& managed = *registered.back();
    const Shape shape = managed.shape();
    managed.record_event(EventType::kCreated, {{"image", shape.image},
                                               {"cpus", std::to_string(shape.cpus)},
                                               {"memory", format_size(shape.memory)},
                                               {"parent", record.forked_from.value_or("")},
                                               {"fromSnapshot", snapshot_id.value_or("")}});
    parts.log(LogLevel::kInfo, "created",
              {{"sandbox", record.id},
               {"owner", record.tenant.name},
               {"name", record.name.value_or("")},
               {"parent", record.forked_from.value_or("")}});
  }
  // The claim on their stored bytes is about to end.
  if (parts.quotas.has_measured_limit(model.tenant)) {
    std::ranges::for_each(registered, &ManagedSandbox::meter);
  }
  return registered;
}

}  // namespace

void check_request(const CreateRequest& request) {
  if (request.name) {
    check_name("a sandbox's name", *request.name);
  }
  checked_shape(request.shape.over(Shape()));
  check_labels(request.labels);
  check_policy(request.policy);
  if (request.lease) {
    check_lease_term(*request.lease);
  }
}

Fleet::Fleet(const FleetOptions& options)
    : parts_(std::make_unique<FleetParts>(options)),
      images_(std::make_unique<Images>(*this, *parts_, options.registry_mirror)) {
  remove_leftovers_of_killed_fleets(parts_->home);
  housekeeper_ = std::make_unique<Housekeeper>(*parts_);
  if (options.background_threads) {
    housekeeper_->start_threads();
  }
}

Fleet::~Fleet() {
  housekeeper_.reset();
  if (parts_->kind == FleetKind::kService) {
    return;
  }
  try {
    if (parts_->kind == FleetKind::kNamed) {
      home().collect_garbage();
      return;
    }
    // A private fleet's database is in memory, so no later fleet would know of these sandboxes.
    for (const std::shared_ptr<ManagedSandbox>& managed : parts_->registry.all()) {
      managed->stop();
    }
    parts_->identity.remove_leftovers(parts_->home);
    home().collect_garbage();
  } catch (const std::exception& error) {
    parts_->log(LogLevel::kError, "clean_up_failed", {{"reason", error.what()}});
  }
}

std::shared_ptr<ManagedSandbox> Fleet::create(const Tenant& tenant, const CreateRequest& request,
                                              const std::stop_token& stop) {
  check_request(request);
  const NameLocks::Lock lock(parts_->name_locks, tenant, request.name);
  parts_->reopening.require_open(tenant, request.name.value_or(""));
  if (request.name && parts_->registry.find(tenant, *request.name)) {
    fail(ErrorCode::kAlreadyExists,
         "there is a sandbox named {} already: use it, stop it, or choose another name",
         quote_name(*request.name));
  }
  return start(tenant, request, stop);
}

Fleet::GetOrCreateResult Fleet::get_or_create(const Tenant& tenant, const CreateRequest& request,
                                              const std::stop_token& stop) {
  if (!request.name) {
    fail(ErrorCode::kInvalidArgument, "get-or-create needs a name");
  }
  check_request(request);
  const NameLocks::Lock lock(parts_->name_locks, tenant, request.name);
  parts_->reopening.require_open(tenant, *request.name);
  if (const std::shared_ptr<ManagedSandbox> managed =
          parts_->registry.find(tenant, *request.name)) {
    if (request.lease) {
      managed->take_lease(*request.lease);
    }
    return {.managed = managed, .created = false};
  }
  return {.managed = start(tenant, request, stop), .created = true};
}

// A sandbox that recovery could not open yet is not in the registry, but has a row. Inserting a new
// row with the same name would replace that row.
void Fleet::require_name_free(const Tenant& tenant, const std::string& name) const {
  const std::optional<std::string> id = parts_->records.id_of(tenant, name);
  if (id && home().impl().store().has(Store::Kind::kSandbox, *id)) {
    fail(ErrorCode::kConflict,
         "sandbox {} has the name {}, but could not be opened: the log says why, under "
         "recovery_failed. Mend that and try again, or choose another name",
         *id, quote_name(name));
  }
}

std::shared_ptr<ManagedSandbox> Fleet::start(const Tenant& tenant, const CreateRequest& request,
                                             const std::stop_token& stop) {
  const Metrics::Timer timer(parts_->metrics, Operation::kCreate);
  if (request.name) {
    require_name_free(tenant, *request.name);
  }
  SandboxOptions options{
      .shape = request.shape.over(Shape()),
      .environment = request.environment,
      .cold_boot = request.cold_boot,
      .network = request.network,
      .replaces_snapshot_network = request.replaces_snapshot_network && request.snapshot,
      .user = request.user,
      .entrypoint = request.entrypoint,
      .image_scope = image_scope_of(tenant)};
  if (options.network) {
    options.network->secret_scope = tenant.name;
  }
  if (request.snapshot) {
    ShapeRequest fixed = request.shape;
    if (request.cold_boot) {
      fixed = {.disk = fixed.disk, .image = fixed.image};
    }
    const CatalogEntry snapshot = snapshots().resolve(tenant, *request.snapshot, fixed);
    options.snapshot_id = snapshot.id;
    options.shape =
        ShapeRequest{request.shape.cpus, request.shape.memory}.over(snapshot.shape.value());
    options.resizes_snapshot = request.cold_boot;
  }
  Quotas::Claim quota(parts_->quotas, tenant);
  quota.add(
      amounts_of_new(checked_shape(options.shape), 1,
                     options.snapshot_id ? parts_->ledger.stored_bytes(*options.snapshot_id) : 0));
  if (!request.snapshot && request.shape.image && request.pulls &&
      !is_on_nodes(*parts_, *request.shape.image)) {
    images().pull(tenant, {.reference = *request.shape.image, .only_if_missing = true}, {}, stop);
  }
  std::vector<VolumeLocks::Claim> claims;
  claims.push_back(volumes().claim(tenant, request.volumes));
  for (const MountInfo& mount : claims.front().mounts()) {
    options.volumes.push_back({mount.volume_id, mount.path, mount.read_only});
  }

  const FairShare::Claim place = parts_->starts.take_place(tenant);
  const FairShare::Claim descriptors = claim_descriptors(*parts_, tenant, 1);
  const Admission::Ticket ticket(parts_->admission, 1);
  const SandboxRecord model{
      .tenant = tenant, .name = request.name, .labels = request.labels, .policy = request.policy};
  std::shared_ptr<Sandbox> sandbox;
  if (request.spares > 0) {
    sandbox = parts_->spares.take(tenant, options, request.spares);
  }
  if (!sandbox) {
    prepare_template(*parts_, tenant, options, stop);
    const FairSemaphore::Turn turn = parts_->starts.wait(tenant, stop);
    sandbox = Sandbox::create(parts_->home, options);
  }
  std::shared_ptr<ManagedSandbox> managed =
      register_new(*parts_, {sandbox}, model, request.lease, std::move(claims), quota,
                   options.snapshot_id)
          .front();
  // The name must be durable: if a power cut lost it, the next get-or-create would silently make an
  // empty sandbox. Recovery erases a row that has no manifest.
  if (request.name) {
    parts_->folder_of(sandbox->id()).sync_first_manifest();
    parts_->database.sync();
  }
  return managed;
}

std::vector<std::shared_ptr<ManagedSandbox>> Fleet::fork(ManagedSandbox& parent,
                                                         const ForkRequest& request,
                                                         const std::stop_token& stop) {
  if (request.count < 1 || request.count > kMaxForks) {
    fail(ErrorCode::kInvalidArgument, "a fork makes from 1 to {} copies, not {}", kMaxForks,
         request.count);
  }
  const ManagedSandbox::Use use(parent);
  SandboxRecord original = parent.record();
  SandboxRecord model{.tenant = original.tenant,
                      .labels = request.labels,
                      .policy = original.policy,
                      .forked_from = original.id};
  if (original.name && !model.policy.keep) {
    model.policy.keep = kKeepUnnamed;
  }
  model.labels.merge(original.labels);
  check_labels(model.labels);
  if (request.lease) {
    check_lease_term(*request.lease);
  }

  const Metrics::Timer timer(parts_->metrics, Operation::kFork);
  parent.require_under_cap();
  const std::shared_lock shape_lock = parent.keep_shape();
  Quotas::Claim quota(parts_->quotas, model.tenant);
  quota.add(amounts_of_new(parent.shape(), request.count, parent.sandbox().status().stored_bytes));
  std::vector<VolumeMount> shared = parent.sandbox().volumes();
  std::erase_if(shared, [](const VolumeMount& mount) { return !mount.read_only; });
  std::vector<VolumeLocks::Claim> claims;
  while (claims.size() < request.count) {
    claims.push_back(volumes().claim_mounted(shared));
  }

  const FairShare::Claim place = parts_->starts.take_place(model.tenant);
  const FairShare::Claim descriptors = claim_descriptors(*parts_, model.tenant, request.count);
  const Admission::Ticket ticket(parts_->admission, request.count);
  const FairSemaphore::Turn turn = parts_->starts.wait(model.tenant, stop);
  const std::vector<std::shared_ptr<Sandbox>> copies = parent.sandbox().fork(request.count);
  parent.note_new_layers();
  return register_new(*parts_, copies, model, request.lease, std::move(claims), quota);
}

std::shared_ptr<ManagedSandbox> Fleet::find(const Tenant& tenant,
                                            std::string_view name_or_id) const {
  parts_->reopening.require_open(tenant, name_or_id);
  std::shared_ptr<ManagedSandbox> managed = parts_->registry.find(tenant, name_or_id);
  if (!managed && tenant.is_administrator()) {
    std::vector<std::string> owners;
    for (const auto& namesake : parts_->registry.namesakes(std::string(name_or_id))) {
      owners.push_back(
          fmt::format("{} (its id is {})", quote(namesake->tenant().name), namesake->id()));
    }
    if (!owners.empty()) {
      owners.resize(std::min<size_t>(owners.size(), 5));
      fail(ErrorCode::kSandboxNotFound,
           "the administrator has no sandbox {}. That name belongs to {}: use the id, or that "
           "tenant's key",
           quote_name(name_or_id), join(owners, " and "));
    }
  }
  if (!managed) {
    fail(ErrorCode::kSandboxNotFound,
         "there is no sandbox {}: it was stopped or never made. Create another, or see 'hutch ps'",
         quote_name(name_or_id));
  }
  return managed;
}

std::shared_ptr<ManagedSandbox> Fleet::try_find(const Tenant& tenant,
                                                std::string_view name_or_id) const {
  return parts_->registry.find(tenant, name_or_id);
}

SandboxPage Fleet::list(const Tenant& tenant, const ListQuery& query) const {
  return parts_->registry.list(tenant, query);
}

size_t Fleet::count(const std::optional<Tenant>& tenant) const {
  return parts_->registry.count(tenant);
}

UsageReport Fleet::usage(const Tenant& tenant, const UsageQuery& query) const {
  return report_usage(*parts_, tenant, query);
}

void Fleet::note_outage() const {
  parts_->clock.note_outage();
}

void Fleet::note_refusal(const Tenant& tenant, std::string_view name_or_id) const {
  parts_->metrics.count("call_refused");
  if (const std::shared_ptr<ManagedSandbox> managed = parts_->registry.find(tenant, name_or_id)) {
    const ManagedSandbox::Use use(*managed);
  }
}

size_t Fleet::spare_count() const {
  return parts_->spares.size();
}

std::string Fleet::metrics() const {
  return report_metrics(*parts_);
}

Snapshots& Fleet::snapshots() const {
  return parts_->snapshots;
}

Volumes& Fleet::volumes() const {
  return parts_->volumes;
}

Previews& Fleet::previews() const {
  return parts_->previews;
}

Sessions& Fleet::sessions() const {
  return parts_->sessions;
}

Keys& Fleet::keys() const {
  return parts_->keys;
}

Quotas& Fleet::quotas() const {
  return parts_->quotas;
}

Events& Fleet::events() const {
  return parts_->events;
}

LoadMeter& Fleet::load() const {
  return parts_->load;
}

Backups& Fleet::backups() const {
  return parts_->backups;
}

Home& Fleet::home() const {
  return *parts_->home;
}

void Fleet::run_housekeeping() {
  const std::scoped_lock lock(close_mutex_);
  housekeeper_->run_one_round();
}

void Fleet::close(ShutdownMode mode) {
  const std::scoped_lock lock(close_mutex_);
  parts_->admission.close();
  // The machine may be going down, so no pause waits for a start or a task that is stuck.
  ShutdownPauses pauses(*parts_);
  if (mode == ShutdownMode::kPauseSandboxes) {
    pauses.begin();
  }
  parts_->admission.await_tickets();
  housekeeper_.reset();
  parts_->spares.clear();
  if (mode == ShutdownMode::kPauseSandboxes) {
    pauses.begin();
    pauses.finish();
  } else {
    // The next service can read a run's CPU time from the monitor, but the traffic counts end with
    // this process.
    for (const std::shared_ptr<ManagedSandbox>& managed : parts_->registry.census().watched) {
      managed->meter();
    }
  }
  close_database();
}

void Fleet::close_database() {
  try {
    for (const std::shared_ptr<ManagedSandbox>& managed : parts_->registry.census().watched) {
      managed->store_record();
    }
    parts_->clock.save_and_close();
    // A backup of the home may begin now, and should need nothing from the write-ahead log.
    parts_->database.checkpoint();
    parts_->events.sync();
  } catch (const Error& error) {
    // The disk may be full. The next service then starts from what was committed earlier.
    parts_->log(LogLevel::kError, "record_failed", {{"reason", error.what()}});
    parts_->database.sync();
  }
}

}  // namespace hutch
