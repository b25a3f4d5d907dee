// Each change to a sandbox's files, with a failure, a kill or a power cut at each system call.

#include <iostream>
#include <random>

#include "base/temporary_folder.h"
#include "sandbox/store/compaction.h"
#include "tests/faults/faulty_disk.h"
#include "tests/faults/home_model.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

// A supervisor that has the sandbox "a" open. It makes the calls that Lifecycle does.
struct Supervisor {
  explicit Supervisor(const Path& root) : store(root) {}

  void open() {
    files.lock();
    manifest = folder.read_manifest();
  }

  // A step is acknowledged only if this returns.
  void finish(const Commit& commit, bool runs) {
    manifest = commit.manifest;
    folder.tidy(runs ? std::optional(manifest.generation) : std::nullopt);
    commit.require_durable();
  }

  void write_and_flush(std::string_view blocks) {
    guest.write(blocks);
    guest.flush();
  }

  Store store;
  RunFolder folder{store.path_of(Store::Kind::kSandbox, "a")};
  SandboxFiles files{store, "a"};
  SandboxFiles child{store, "child"};
  Manifest manifest;
  ScratchWriter guest;
  ScratchWriter copy;

  // Of a save that the guest does not wait for.
  std::optional<OpenScratches> sealed;
  UnsyncedFiles unsynced{store};
  Manifest saved;
};

enum class Origin { kPaused, kRunning };

// "a" was paused with the memory "mmm." and the disk "dd..". If it has run since, it has flushed
// "..f.", and written "...q".
HomeContents fill_home(const Path& root, Origin origin, size_t depth) {
  Supervisor supervisor(root);
  Store& store = supervisor.store;
  const auto saved_with = [&](std::string_view memory, std::string_view disk) {
    return Manifest{.image = add_layer(store, "i"),
                    .disk = {add_layer(store, disk)},
                    .machine = SavedMachine{add_layer(store, "r"), {add_layer(store, memory)}}};
  };
  store.write_snapshot("old", saved_with("oooo", "pppp"));
  Manifest manifest = saved_with("mmm.", "dd..");
  while (manifest.disk.size() < depth) {
    manifest.disk.push_back(add_layer(store, "d"));
    manifest.machine->memory.push_back(add_layer(store, ".m"));
  }
  add_layer(store, "garbage");
  supervisor.finish(supervisor.files.create_copy(manifest, nullptr, supervisor.guest.start()),
                    true);
  if (origin == Origin::kPaused) {
    supervisor.files.cancel_run(manifest);
    return {{"old", "oooo pppp"}, {"a", "mmm. dd.. paused"}};
  }
  supervisor.write_and_flush("..f.");
  supervisor.guest.write("...q");
  supervisor.guest.quiesce();
  return {{"old", "oooo pppp"}, {"a", "mmm. ddf."}};
}

struct Step {
  std::function<void(Supervisor&)> action;
  // What is different afterwards, in the order in which it may come about.
  std::vector<std::pair<std::string, std::string>> changes;
  bool is_durable = true;
};

struct Scenario {
  std::string name;
  Origin origin;
  std::vector<Step> steps;
  size_t depth = 1;
};

void pause(Supervisor& supervisor) {
  supervisor.finish(supervisor.files.save(supervisor.manifest, frozen_with("n..n")), false);
}

// Has the guest run from the start, so that its record knows all that the scratch file holds.
void resume_and_write(Supervisor& supervisor) {
  supervisor.finish(supervisor.files.resume(supervisor.manifest, supervisor.guest.start()), true);
  supervisor.write_and_flush("..f.");
  supervisor.guest.write("...q");
}

void capture(Supervisor& supervisor) {
  supervisor.sealed = supervisor.files.seal_scratch(
      supervisor.manifest, [&](const Fd& next) { supervisor.guest.seal(next); });
}

void write_capture(Supervisor& supervisor) {
  supervisor.saved = save_machine(supervisor.store, frozen_with("n..n"), supervisor.manifest,
                                  supervisor.sealed.value(), supervisor.unsynced);
}

void commit_capture(Supervisor& supervisor) {
  supervisor.unsynced.sync();
  supervisor.finish(
      supervisor.files.commit_under_guest(supervisor.saved, supervisor.sealed.value()), true);
}

void quiesce(Supervisor& supervisor) {
  supervisor.guest.quiesce();
}

void fork_unsynced(Supervisor& supervisor) {
  const auto start_and_flush = [&](const Manifest& manifest, Scratch scratch) {
    supervisor.copy.start()(manifest, std::move(scratch));
    supervisor.copy.write(".c");
    supervisor.copy.flush();
  };
  supervisor.child.create_copy(supervisor.saved, &supervisor.unsynced, start_and_flush)
      .require_durable();
}

void add_working_set(Supervisor& supervisor) {
  const StoredFile working_set = add_layer(supervisor.store, "w");
  supervisor.store.sync();
  supervisor.store.add_working_set("old", working_set);
}

void snapshot(Supervisor& supervisor) {
  supervisor.store.write_snapshot("new", supervisor.manifest);
}

void fork_child(Supervisor& supervisor) {
  supervisor.child.create_copy(supervisor.manifest, nullptr, supervisor.guest.start())
      .require_durable();
}

void create(Supervisor& supervisor) {
  const Manifest origin = supervisor.store.read_snapshot("old");
  supervisor.child.create(origin, supervisor.guest.start()).require_durable();
}

void sync_child(Supervisor& supervisor) {
  RunFolder(supervisor.store.path_of(Store::Kind::kSandbox, "child")).sync_first_manifest();
}

void resume(Supervisor& supervisor) {
  supervisor.finish(supervisor.files.resume(supervisor.manifest, supervisor.guest.start()), true);
}

void boot(Supervisor& supervisor) {
  supervisor.finish(supervisor.files.boot(supervisor.manifest, supervisor.guest.start()), true);
}

void salvage(Supervisor& supervisor) {
  supervisor.finish(supervisor.files.salvage(supervisor.manifest), false);
}

void return_to_last_save(Supervisor& supervisor) {
  supervisor.finish(
      supervisor.files.return_to_last_save(supervisor.manifest, "new", supervisor.guest.start()),
      true);
}

void roll_back(Supervisor& supervisor) {
  Manifest next = supervisor.store.read_snapshot("old");
  next.generation = supervisor.manifest.generation + 1;
  supervisor.finish(supervisor.files.replace(next, supervisor.guest.start()), true);
}

void compact(Supervisor& supervisor) {
  Manifest next = supervisor.manifest;
  for (std::vector<StoredFile>* stack : {&next.disk, &next.machine.value().memory}) {
    merge_top(supervisor.store, *stack, kCompactionDepth).value().apply_to(*stack);
  }
  supervisor.files.update(next).require_durable();
}

void collect(Supervisor& supervisor) {
  supervisor.store.collect_garbage();
}

void flush(Supervisor& supervisor) {
  supervisor.write_and_flush("w");
}

std::vector<Scenario> scenarios() {
  using enum Origin;
  const Step paused{pause, {{"a", "nmmn ddfq paused"}}};
  const Step ran{resume_and_write, {{"a", "mmm. dd.."}, {"a", "mmm. ddf."}}};
  const Step committed{commit_capture, {{"a", "nmmn ddfq"}}};
  const Step flushed_during_save{flush, {{"a", "mmm. ddfq"}, {"a", "mmm. wdfq"}}};
  const Step rolled_back{roll_back, {{"a", "oooo pppp"}}};
  const Step created{create, {{"child", "oooo pppp"}}, false};
  return {
      {"a pause", kRunning, {paused, {collect}}},
      {"a pause that must merge", kRunning, {paused, {collect}}, kMaxDepth},
      {"a snapshot",
       kPaused,
       {ran,
        {capture},
        {write_capture},
        committed,
        {snapshot, {{"new", "nmmn ddfq"}}},
        {flush, {{"a", "nmmn wdfq"}}}}},
      {"a flush during a snapshot",
       kPaused,
       {ran,
        {capture},
        flushed_during_save,
        {write_capture},
        {commit_capture, {{"a", "nmmn wdfq"}}},
        {collect}}},
      {"a fork",
       kPaused,
       {ran,
        {capture},
        {write_capture},
        {fork_unsynced, {{"child", "nmmn ddfq"}, {"child", "nmmn dcfq"}}},
        committed}},
      {"a pause after a snapshot that failed",
       kPaused,
       {ran, {capture}, flushed_during_save, {quiesce}, {pause, {{"a", "nmmn wdfq paused"}}}}},
      {"a wake after a crash during a snapshot",
       kPaused,
       {ran, {capture}, flushed_during_save, {boot, {{"a", "none wdfq"}}}, {collect}}},
      {"a snapshot's working set", kPaused, {{add_working_set}, {collect}}},
      {"a fork of a paused sandbox", kPaused, {{fork_child, {{"child", "mmm. dd.."}}}}},
      {"a create", kPaused, {created, {sync_child}}},
      {"a flush just after a create",
       kPaused,
       {created, {flush, {{"child", "oooo wppp"}}}, {sync_child}}},
      {"a wake", kPaused, {{resume, {{"a", "mmm. dd.."}}}, {flush, {{"a", "mmm. wd.."}}}}},
      {"a wake after a crash",
       kRunning,
       {{boot, {{"a", "none ddf."}}}, {collect}, {flush, {{"a", "none wdf."}}}}},
      {"a hand-over after a crash", kRunning, {{salvage, {{"a", "none ddf. paused"}}}, {collect}}},
      {"a wake at the last save",
       kRunning,
       {{return_to_last_save, {{"new", "none ddf."}, {"a", "mmm. dd.."}}}, {collect}}},
      {"a rollback", kRunning, {rolled_back, {collect}, {flush, {{"a", "oooo wppp"}}}}},
      {"a rollback of a paused sandbox", kPaused, {rolled_back, {collect}}},
      {"a compaction", kRunning, {{compact}, {collect}}, kCompactionDepth + 1},
      {"a compaction of a paused sandbox", kPaused, {{compact}, {collect}}, kCompactionDepth + 1},
  };
}

// Only a sandbox that must be paused says so.
bool matches(const HomeContents& found, const HomeContents& wanted) {
  return std::ranges::equal(found, wanted, [](const auto& one, const auto& other) {
    return one.first == other.first && one.second.starts_with(other.second);
  });
}

// One run of a scenario, from a copy of its home.
class Trial {
 public:
  Trial(const Scenario& scenario, const FaultyDisk& original, const HomeContents& before,
        std::optional<Fault> fault)
      : disk_((original.copy_after_power_cut(root(), [] { return true; }), root())),
        possible_{before} {
    Supervisor supervisor(root());
    calls_ = disk_.run([&] { play(scenario, supervisor); }, fault);
  }

  size_t calls() const { return calls_; }
  size_t changes() const { return disk_.changes(); }
  bool has_finished() const { return has_finished_; }

  void collect_garbage() {
    std::string error;
    disk_.run([&] { error = failure_of([&] { Store(root()).collect_garbage(); }); });
    REQUIRE(error.empty());
  }

  void check_as_it_is() const { check(root(), shown_); }

  void check_after_power_cut(const std::function<bool()>& survives) const {
    const Path copy = folder_.path() / "copy";
    disk_.copy_after_power_cut(copy, survives);
    check(copy, durable_);
  }

 private:
  Path root() const { return folder_.path() / "home"; }

  static std::string failure_of(const std::function<void()>& work) try {
    work();
    return "";
  } catch (const Error& error) {
    return error.what();
  }

  void play(const Scenario& scenario, Supervisor& supervisor) {
    failure_of([&] {
      supervisor.open();
      for (const Step& step : scenario.steps) {
        for (const auto& [id, contents] : step.changes) {
          possible_.push_back(possible_.back());
          possible_.back()[id] = contents;
        }
        step.action(supervisor);
        shown_ = possible_.size() - 1;
        durable_ = step.is_durable ? shown_ : durable_;
      }
      has_finished_ = true;
    });
  }

  void check(const Path& home, size_t oldest) const {
    HomeContents found;
    const std::string error = failure_of([&] { found = read_home(home); });
    const bool is_possible =
        std::ranges::any_of(std::span(possible_).subspan(oldest), std::bind_front(matches, found));
    if (!error.empty() || !is_possible) {
      std::string listing;
      for (const auto& [id, contents] : found) {
        listing += id + ": " + contents + "\n";
      }
      FAIL("with " << oldest << " changes acknowledged, a new supervisor finds\n"
                   << listing << error);
    }
  }

  TemporaryFolder folder_;
  FaultyDisk disk_;
  // The home after each change that was begun.
  std::vector<HomeContents> possible_;
  // Indexes into `possible_`: the last state that was acknowledged, and the last that must survive
  // a power cut.
  size_t shown_ = 0;
  size_t durable_ = 0;
  size_t calls_ = 0;
  bool has_finished_ = false;
};

TEST_CASE("a fault at any system call leaves the old state or the new") {
  constexpr int kPowerCuts = 8;
  std::mt19937 random(1);
  const auto by_chance = [&] { return random() % 2 == 0; };
  size_t failures = 0;
  size_t kills = 0;
  size_t power_cuts = 0;

  for (const Scenario& scenario : scenarios()) {
    INFO(scenario.name);
    const TemporaryFolder home;
    const HomeContents before = fill_home(home.path(), scenario.origin, scenario.depth);
    const FaultyDisk original(home.path());
    const Trial faultless(scenario, original, before, {});
    REQUIRE(faultless.has_finished());

    std::optional<size_t> last_changes;
    for (size_t call = 0; call <= faultless.calls(); ++call) {
      INFO("at call " << call);
      for (const int error : {ENOSPC, EIO, EMFILE}) {
        INFO("which fails with " << error);
        Trial failed(scenario, original, before, Fault{call, error});
        if (error == EIO) {
          // A commit that failed to sync must not lose the files of the one before.
          failed.collect_garbage();
          failed.check_after_power_cut(by_chance);
        }
        failed.check_as_it_is();
        ++failures;
      }

      Trial killed(scenario, original, before, Fault{call, EIO, true});
      // A power cut just after a call that only read is the same as one before it.
      const bool is_new = std::exchange(last_changes, killed.changes()) != killed.changes();
      for (int cut = 0; is_new && cut < kPowerCuts; ++cut, ++power_cuts) {
        INFO("power cut " << cut);
        killed.check_after_power_cut([&] { return cut == 1 || (cut > 1 && by_chance()); });
      }
      killed.check_as_it_is();
      ++kills;
    }
  }
  std::cout << failures << " failures, " << kills << " kills, " << power_cuts << " power cuts\n";
  CHECK(failures + power_cuts >= 10'000);
}

}  // namespace
}  // namespace hutch
