test(
  'rule-files',
  executable(
    'rule-file-tests',
    files('rule_cost_test.cpp', 'rule_file_test.cpp'),
    dependencies: [rewrite_dep, test_main_dep],
    override_options: test_options,
  ),
)
foreach consumer : ['egglog', 'onnxscript']
  test(
    'export-' + consumer,
    test_python,
    args: files('test_@0@.py'.format(consumer)),
    env: test_env,
    depends: tautomer,
    timeout: 240,
  )
endforeach
