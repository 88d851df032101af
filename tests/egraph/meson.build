test(
  'egraph',
  executable(
    'egraph-tests',
    files('formats_test.cpp', 'property_test.cpp', 'runner_test.cpp'),
    dependencies: [egraph_dep, test_main_dep, dependency('threads')],
    override_options: test_options,
  ),
  timeout: 120,
)
