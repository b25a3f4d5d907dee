bench_lib = static_library(
  'bench',
  'report.cc',
  'run.cc',
  'scenarios.cc',
  'series.cc',
  'service_subject.cc',
  'trial.cc',
  dependencies: client_dep,
)

bench_dep = declare_dependency(link_with: bench_lib, dependencies: client_dep)
