test(
  'tensor-rules',
  executable(
    'tensor-rules-tests',
    files('tensor_rules_test.cpp'),
    dependencies: [rewrite_dep, test_main_dep],
    override_options: test_options,
  ),
)
