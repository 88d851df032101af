python_package = [
  package_python.extension_module(
    '_native',
    files('_compile.cpp', '_egraph.cpp', '_native.cpp'),
    override_options: ['unity=off'],
    cpp_args: cli_args,
    # Export nothing but the module: onnx and onnxruntime bring their own protobuf into the process.
    link_args: cpp.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
    dependencies: [viewer_dep, pybind11_dep, python_headers_dep],
    subdir: 'tautomer',
    install: true,
  ),
]

foreach file : [
  '__init__.py',
  '_calibrate.py',
  '_calls.py',
  '_check.py',
  '_command.py',
  '_compare.py',
  '_compile.py',
  '_egraph.py',
  '_egraph_rules.py',
  '_errors.py',
  '_identities.py',
  '_kernel_cases.py',
  '_loader.py',
  '_native.pyi',
  '_notebook.py',
  '_optimize.py',
  '_report.py',
  '_rules.py',
  '_samples.py',
  '_scratch.py',
  '_tensors.py',
  '_terms.py',
  '_timing.py',
  'egraph.py',
  'py.typed',
]
  package_python.install_sources(file, subdir: 'tautomer')
  python_package += import('fs').copyfile(file)
endforeach
