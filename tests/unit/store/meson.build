test('store', executable('store_test', 'store_test.cc', dependencies: [sandbox_dep, catch_dep]))
