doctest_dep = dependency('doctest', include_type: 'system', required: get_option('tests'))
if not doctest_dep.found()
  subdir_done()
endif

# Test code is not worth optimizing: the libraries do the work, and it builds in half the time.
# The linker then prefers its slow copies of inline functions, though, which a sanitized build cannot afford.
test_options = get_option('optimization') == '1' ? [] : ['optimization=0']
test_main_dep = declare_dependency(
  link_with: static_library('test-main', 'main.cpp', dependencies: doctest_dep, override_options: test_options),
  include_directories: include_directories('.'),
  dependencies: doctest_dep,
)

# End-to-end tests find the tool in TAUTOMER, and exit with 77 (skipped) where a Python package is missing.
test_python = find_program(get_option('test_python'))
test_env = {
  'TAUTOMER': tautomer.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
  'PYTHONPATH': meson.current_source_dir(),
}

test('layers', python, args: files('test_layers.py'), env: test_env)
foreach layer : [
  'support',
  'egraph',
  'extract',
  'ir',
  'eval',
  'rewrite',
  'prove',
  'synth',
  'optimize',
  'loops',
  'onnx',
  'cli',
  'formats',
  'viewer',
  'python',
  'package',
  'fuzz',
]
  subdir(layer)
endforeach
