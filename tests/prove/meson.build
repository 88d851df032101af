test(
  'prove',
  executable(
    'prove-tests',
    files('prove_test.cpp', 'random_test.cpp'),
    include_directories: include_directories('../../src/prove'),
    dependencies: [prove_dep, test_main_dep, dependency('threads')],
    override_options: test_options,
  ),
  timeout: 180,
)
