test(
  'guest-agent',
  executable(
    'guest_agent_test',
    'calls_test.cc',
    'files_test.cc',
    'hostile_agent_test.cc',
    'rig.cc',
    'streams_test.cc',
    'trim_test.cc',
    dependencies: [agent_dep, guest_dep, catch_dep],
  ),
  timeout: 300,
)
