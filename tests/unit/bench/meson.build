test('bench', executable('bench_test', 'report_test.cc', dependencies: [bench_dep, catch_dep]))
