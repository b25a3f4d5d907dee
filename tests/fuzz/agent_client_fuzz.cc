// The host's client against an agent that sends anything.

#include <array>

#include "hutch/error.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/guest/control.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/guest-agent/hostile_agent.h"

namespace hutch::fuzz {
namespace {

FileInfo any_file(Input& input) {
  constexpr std::array kParts{"a", "/", "..", ".", "b"};
  FileInfo info{.type = FileType{input.usually_below<uint8_t>(4)},
                .size = input.usually_below<uint64_t>(100),
                .mode = input.usually_below<uint32_t>(256)};
  for (uint32_t left = input.below(5); left > 0; --left) {
    info.path += kParts.at(input.below(kParts.size()));
  }
  return info;
}

agent::Message any_message(Input& input) {
  switch (input.below(13)) {
    case 0:
      return agent::Started{{.id = input.one_in(8) ? input.text(2) : "id"}};
    case 1:
    case 2:
      return agent::Output{OutputStream{input.usually_below<uint8_t>(2)},
                           input.usually_below<uint64_t>(3), input.text(input.below(3))};
    case 3:
      return agent::Exited{{.code = input.usually_below<int32_t>(256)}};
    case 4:
      return agent::FilePiece{input.text(input.below(9)), input.one_in(2), any_file(input)};
    case 5:
      return agent::FileBatch{{any_file(input), any_file(input)}, input.one_in(2)};
    case 6:
      return agent::FileStatus{any_file(input)};
    case 7:
      return agent::Failure{"no_space", input.text(8)};
    case 8:
      return agent::Pong{};
    case 9:
      return agent::ProcessList{
          {{.id = input.one_in(4) ? input.text(2) : "id", .command = input.text(4)}}};
    case 10:
      return agent::InputTaken{input.one_in(2)};
    case 11:
      return agent::FilesChanged{input.one_in(2)};
    default:
      return {agent::MessageType(100 * input.below(4) + input.below(12)),
              input.text(input.below(100))};
  }
}

void make_call(uint32_t kind, const std::shared_ptr<AgentConnections>& connections) {
  const GuestFiles files(connections);
  if (kind == 0) {
    const CommandResult result = GuestProcesses(connections).run({.shell = "scripted"});
    require(result.out.bytes.size() <= std::min<uint64_t>(result.out.size, kKeptOutputSize));
  } else if (kind == 1) {
    GuestProcesses(connections).list();
  } else if (kind == 2) {
    require(files.read("file", 10).size() <= 10);
  } else if (kind == 3) {
    files.write("file", "bytes");
  } else if (kind == 4) {
    FileListing listing = files.list("");
    while (const std::optional<FileInfo> info = listing.next()) {
      require(Path(info->path).is_relative() && Path(info->path).lexically_normal() == info->path);
    }
  } else if (kind == 5) {
    files.stat("file");
  } else if (kind == 6) {
    files.make_directory("folder");
  } else if (kind == 7) {
    GuestProcesses(connections).write_stdin("id", "bytes");
  } else {
    GuestControl(connections->link().connect(GuestLink::IfPaused::kWake, {})).hello(kNoDeadline);
  }
}

}  // namespace

void run(Input& input) {
  const uint32_t kind = input.below(9);
  const size_t damaged_byte = input.one_in(4) ? input.below(256) : SIZE_MAX;
  std::vector<agent::Message> messages;
  if (kind == 0 && !input.one_in(8)) {
    messages.emplace_back(agent::Started{{.id = "id"}});
  }
  for (uint32_t left = input.below(6); left > 0; --left) {
    messages.push_back(any_message(input));
  }
  // The last bytes are no frame and fill any that is begun, so no run has to wait for a deadline.
  const auto script = [say = HostileAgent::saying(messages), damaged_byte](uint64_t call) {
    std::string bytes = say(call) + std::string(128 * kKiB, 'x');
    if (damaged_byte < bytes.size()) {
      bytes[damaged_byte] = static_cast<char>(~bytes[damaged_byte]);
    }
    return bytes;
  };
  const auto agent = std::make_shared<HostileAgent>(script, HostileAgent::Then::kClose);
  try {
    make_call(kind, std::make_shared<AgentConnections>(agent, AgentTimeouts{.hang_up = {}}));
  } catch (const Error& error) {
    require(error.code() != ErrorCode::kMalformedData);
    require(std::ranges::none_of(std::string_view(error.what()),
                                 [](unsigned char byte) { return byte < ' '; }));
  }
}

}  // namespace hutch::fuzz
