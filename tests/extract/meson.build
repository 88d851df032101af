test(
  'extract',
  executable(
    'extract-tests',
    files('solve_test.cpp', 'steps_test.cpp'),
    include_directories: include_directories('../../src/extract'),
    dependencies: [extract_dep, test_main_dep],
    override_options: test_options,
  ),
  timeout: 120,
)
test('extract-command', test_python, args: files('test_command.py'), env: test_env, depends: tautomer, timeout: 120)
