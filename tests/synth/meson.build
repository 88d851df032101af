test(
  'synth',
  executable(
    'synth-tests',
    files('derive_test.cpp', 'generalize_test.cpp', 'kernel_test.cpp', 'synthesize_test.cpp'),
    include_directories: include_directories('../../src/synth'),
    dependencies: [synth_dep, boost_dep, test_main_dep, dependency('threads')],
    override_options: test_options,
  ),
  timeout: 120,
)

mpirun = find_program('mpirun', required: false)
test(
  'synth-cli',
  test_python,
  args: files('test_synth.py'),
  env: test_env + {'MPIRUN': mpi_dep.found() and mpirun.found() ? mpirun.full_path() : ''},
  depends: tautomer,
  timeout: 400,
)
