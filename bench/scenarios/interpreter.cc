#include "base/fail.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

constexpr const char* kPandasCell =
    "import pandas as pd\nint(pd.DataFrame({'a': [40, 2]})['a'].sum())";

std::string last_value_of(const client::RemoteSandbox& sandbox, const char* code) {
  client::EventStream events = sandbox.run_code(http::Json::Object{{"code", code}});
  std::string value;
  for (http::Json event = events.next(); event["type"].text() != "end"; event = events.next()) {
    if (event["type"].text() == "result") {
      value = event["result"]["text"].text();
    }
  }
  events.finish();
  return value;
}

}  // namespace

void first_cell(Trial& trial) {
  if (!trial.traits().is_service || !trial.has("/usr/lib/hutch/interpreter")) {
    return;
  }
  const Subject::Starter start = trial.subject().prepare(Start::kRestore);
  std::unique_ptr<Guest> guest;
  trial.recorder().time(duration("create_cell", "create to the interpreter's first pandas result"),
                        [&] {
                          guest = start();
                          if (last_value_of(guest->remote().value().sandbox, kPandasCell) != "42") {
                            fail(ErrorCode::kInternal, "the interpreter gave a wrong result");
                          }
                        });
  guest.reset();
  guest = start();
  trial.recorder().time(duration("import_pandas", "python3 -c 'import pandas', in a new sandbox"),
                        [&] { guest->run({"python3", "-c", "import pandas"}); });
}

}  // namespace hutch::bench
