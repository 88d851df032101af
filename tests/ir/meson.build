test(
  'ir',
  executable(
    'ir-tests',
    files('operator_test.cpp', 'size_test.cpp', 'text_test.cpp'),
    dependencies: [ir_dep, test_main_dep],
    override_options: test_options,
  ),
)
