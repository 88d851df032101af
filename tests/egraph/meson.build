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
test('saturate', test_python, args: files('test_saturate.py'), env: test_env, depends: tautomer)
test(
  'constant-folding',
  find_program('sh'),
  args: ['-c', 'test "$("$0")" = "(+ x 42) (saturated)"', constant_folding],
)
