test(
  'egraph',
  executable(
    'egraph-tests',
    files('api_test.cpp', 'formats_test.cpp', 'property_test.cpp', 'pruning_test.cpp', 'runner_test.cpp'),
    dependencies: [extract_dep, test_main_dep, dependency('threads')],
    override_options: test_options,
  ),
  timeout: 120,
)
test('saturate', test_python, args: files('test_saturate.py'), env: test_env, depends: tautomer)
test('examples', python, args: [files('test_examples.py'), examples], env: test_env)

header_examples = custom_target(
  'header-examples',
  output: 'header_examples.cpp',
  command: [python, files('header_examples.py'), meson.project_source_root() / 'include', '@OUTPUT@', '@DEPFILE@'],
  depfile: 'header_examples.d',
)
test(
  'header-examples',
  executable(
    'header-example-tests',
    header_examples,
    dependencies: [extract_dep, test_main_dep],
    override_options: test_options,
  ),
)
