project(
  'tautomer',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments(
    '-Wshadow',
    '-Werror=switch',
    '-Wno-missing-field-initializers',
    # Folded constants and fingerprints must not depend on whether the target has a fused multiply-add.
    '-ffp-contract=off',
    # g++ 12 raises these inside correct code of libstdc++ and Boost.Container.
    '-Wno-restrict',
    '-Wno-stringop-overread',
    '-Wno-maybe-uninitialized',
  ),
  language: 'cpp',
)

python = find_program('python3')
boost_dep = dependency('boost', version: '>=1.81', include_type: 'system')
fmt_dep = dependency('fmt', include_type: 'system')
tbb_dep = dependency('tbb', include_type: 'system')
public_headers = include_directories('include')

# The layers, in dependency order. docs/architecture.md says which may include which.
subdir('src/support')
subdir('src/egraph')
subdir('src/extract')
subdir('src/ir')
subdir('src/eval')
subdir('src/rewrite')
subdir('src/prove')
subdir('src/synth')
subdir('src/optimize')
subdir('src/onnx')
subdir('src/api')
subdir('src/viewer')
subdir('src/cli')

tautomer = executable('tautomer', cli_sources, cpp_args: cli_args, dependencies: cli_deps, install: true)

subdir('examples')
subdir('bench')
subdir('tests')
