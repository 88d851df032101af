test(
  'support',
  executable(
    'support-tests',
    files('file_test.cpp', 'json_test.cpp', 'parallel_test.cpp', 'sets_test.cpp', 'suggest_test.cpp', 'text_test.cpp'),
    dependencies: [support_dep, test_main_dep],
    override_options: test_options,
  ),
)
