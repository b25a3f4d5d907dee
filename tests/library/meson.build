# These need /dev/kvm, so tests/e2e/test_library.py runs them on the host that it has.
executable(
  'library_test',
  'cancel_test.cc',
  'keeping_test.cc',
  'sandbox_test.cc',
  dependencies: [sandbox_dep, catch_dep],
)
executable('sharer', 'sharer.cc', dependencies: sandbox_dep)
