optimize_tests = executable(
  'optimize-tests',
  files(
    'contraction_test.cpp',
    'fusion_test.cpp',
    'general_rules_test.cpp',
    'idioms.cpp',
    'optimize_test.cpp',
    'order_test.cpp',
    'outcome.cpp',
    'random_graph.cpp',
    'rounding_test.cpp',
    'soundness_test.cpp',
    'target_test.cpp',
    'time_test.cpp',
  ),
  include_directories: optimize_private,
  dependencies: [optimize_dep, test_main_dep],
  override_options: test_options,
)
test('optimize', optimize_tests, timeout: 600)
