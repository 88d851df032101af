test(
  'eval',
  executable(
    'eval-tests',
    files('evaluate_test.cpp', 'layout_test.cpp', 'lower_test.cpp', 'signs_test.cpp'),
    dependencies: [eval_dep, test_main_dep],
    override_options: test_options,
  ),
)
test('run', test_python, args: files('test_run.py'), env: test_env, depends: tautomer, timeout: 120)
