# It intercepts its own system calls, which the sanitizers do not allow.
# tests/e2e/test_store_faults.py runs it.
executable(
  'store_faults',
  'faulty_disk.cc',
  'home_model.cc',
  'store_faults.cc',
  dependencies: [sandbox_dep, catch_dep],
)
