loop_tests = executable(
  'loop-tests',
  files(
    'generated_test.cpp',
    'index_test.cpp',
    'primitives_test.cpp',
    'random_loops.cpp',
    'random_test.cpp',
    'sketch_test.cpp',
  ),
  cpp_args: '-DSKETCHES="@0@"'.format(meson.current_source_dir() / 'sketches'),
  dependencies: [tune_dep, test_main_dep],
  override_options: test_options,
)
test('loops', loop_tests, timeout: 900)
foreach name : ['commands', 'kernels']
  test('loop-' + name, test_python, args: files('test_' + name + '.py'), env: test_env, depends: tautomer, timeout: 600)
endforeach
