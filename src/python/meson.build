# Under meson-python, its own interpreter takes the place of the one named here.
package_python = import('python').find_installation(
  get_option('test_python'),
  pure: false,
  required: get_option('python'),
)
has_python_package = package_python.found()
if has_python_package
  python_headers_dep = package_python.dependency(include_type: 'system', required: get_option('python'))
  # The interpreter's own pybind11 comes first: the system's may be older than the interpreter.
  own_pybind11 = run_command(package_python, '-c', 'import pybind11; print(pybind11.get_include())', check: false)
  if own_pybind11.returncode() == 0
    pybind11_dep = declare_dependency(compile_args: '-isystem' + own_pybind11.stdout().strip())
  else
    pybind11_dep = dependency('pybind11', include_type: 'system', required: get_option('python'))
  endif
  has_python_package = python_headers_dep.found() and pybind11_dep.found()
endif

if has_python_package
  subdir('tautomer')
  # The package can be imported from here, without being installed.
  python_package_path = meson.current_build_dir()
endif
