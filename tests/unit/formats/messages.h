#pragma once

#include "base/file.h"
#include "guest-agent/protocol/messages.h"
#include "service/cluster/messages.h"
#include "vmm/process/protocol.h"

// One of each message, with fields that differ. tests/samples/messages.txt has the bytes that the
// first release made of them.

namespace hutch {

void for_each_agent_message(const auto& visit) {
  using namespace agent;
  const auto message = [&](const char* name, const auto& body) {
    visit(name, MessageType{body.kType}, body);
  };
  const Command command{{"a", "b"}, "shell", "cwd", {"K=V"}, "user", 1, true, {{2, 3}}, "id"};
  const ExitStatus exit{1, 2, true, false, 3};
  const ProcessInfo process{"id", 1, "command", "user", true, 2, {3, 4}, exit};
  const FileInfo file{"path", FileType::kSymlink, 1, 2, 3, 4, 5, "target"};
  const FileTarget target{"user", "path"};
  const SharedLink link{"mac", "address", 24, "router", {"server"}};
  const GuestSetup setup{"name", {"K=V"}, 1, true, false, true, "roots", link};

  message("Ack", Ack{});
  message("Ping", Ping{});
  message("HangUp", HangUp{});
  message("Pong", Pong{});
  message("Next", Next{});
  message("Done", Done{});
  message("Failure", Failure{"code", "message"});
  message("Hello", Hello{});
  message("Prepare", Prepare{1, "seed", setup});
  message("AgentInfo", AgentInfo{1});
  message("Sync", Sync{});
  message("Settle", Settle{});
  message("Mount", Mount{{5, "path", true}});
  message("Unmount", Unmount{5, false});
  message("Connect", Connect{80});
  message("Start", Start{command, Follow::kAtExit, true, "input"});
  message("Attach", Attach{"id", Follow::kLive, {1, 2}});
  message("Started", Started{process, true});
  message("Output", Output{OutputStream::kStderr, 2, "bytes"});
  message("Exited", Exited{exit});
  message("Input", Input{"id", "bytes", true});
  message("InputTaken", InputTaken{true});
  message("Signal", Signal{"id", 9});
  message("Resize", Resize{"id", {1, 2}});
  message("ListProcesses", ListProcesses{});
  message("ProcessList", ProcessList{{process}});
  message("ReadFile", ReadFile{target, 1, 2});
  message("WriteFile", WriteFile{target, 0644, {"bytes", true, {}}});
  message("FilePiece", FilePiece{"bytes", true, file});
  message("ListFiles", ListFiles{target, 2});
  message("FileBatch", FileBatch{{file}, true});
  message("Stat", Stat{target, false});
  message("FileStatus", FileStatus{file});
  message("Remove", Remove{target, true});
  message("Rename", Rename{target, "new"});
  message("MakeDirectory", MakeDirectory{target});
  message("MakeSymlink", MakeSymlink{target, "link"});
  message("SetMode", SetMode{target, 0600});
}

// The messages that pass to or from a monitor that is already running, and so may be from before an
// upgrade.
void for_each_control_message(const auto& visit) {
  using namespace vmm;
  const auto one_layer = [] {
    std::vector<Fd> layers;
    layers.push_back(make_memory_file(""));
    return layers;
  };
  const auto request = [&](const char* name, Request number) { visit(name, number, Fd()); };
  request("Status", Request::kStatus);
  request("Freeze", Request::kFreeze);
  request("Thaw", Request::kThaw);
  request("SaveState", Request::kSaveState);
  request("SaveMemory", Request::kSaveMemory);
  request("AttachTap", Request::kAttachTap);
  request("Console", Request::kConsole);
  request("Capture", Request::kCapture);
  visit("RebaseRunning", Request::kRebase, RebaseSpec{one_layer(), {}});
  visit("PlugDisk", Request::kPlugDisk, FileDiskSpec{5, Fd(), true});
  visit("StatusReply", Request::kStatus, Status{1, 2, true});
  visit("Reply", Request::kStatus, Reply{"error", "body"});
}

void for_each_link_message(const auto& visit) {
  using namespace cluster;
  const network::Settings settings{
      network::Mode::kAllowList, {"allow"}, {"deny"}, {"KEY"}, "scope", 1, 2, "roots", "tunnel"};
  DenialEntry entry{.time = 3};
  entry.denial.name = "name";
  entry.denial.port = 1;
  entry.denial.count = 2;
  const Report report{SandboxState::kCrashed, "reason", true, "run", 1, 2, 3, {4, 5}, 6, 7, 8, 9};
  visit("Refusal", std::string(), Refusal{"code", "detail"});
  visit("Report", std::string(verb::kReport), report);
  visit("Secrets", std::string(verb::kReport), Secrets{"scope", {{"KEY", "sealed"}}});
  visit("Settings", std::string(verb::kSetNetwork), settings);
  visit("Denials", std::string(verb::kNetwork), Denials{entry});
}

// Calls `visit` with a message's name and its bytes.
void for_each_message(const auto& visit) {
  const auto in = [&](std::string protocol) {
    return [&, protocol](const char* name, const auto& kind, const auto& body) {
      visit(protocol + "." + name, encode(kind, body));
    };
  };
  for_each_agent_message(in("agent"));
  for_each_control_message(in("control"));
  for_each_link_message(in("link"));

  std::string frame;
  agent::append_frame(frame, {.call = 1, .sent = 2, .received = 3}, agent::Connect{80});
  visit("agent.frame", frame);
}

}  // namespace hutch
