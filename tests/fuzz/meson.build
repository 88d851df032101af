readers_dep = declare_dependency(
  link_with: static_library(
    'readers',
    'readers.cpp',
    dependencies: [rewrite_dep, onnx_dep, tune_dep],
    override_options: test_options,
  ),
  dependencies: [rewrite_dep, onnx_dep, tune_dep],
)

test(
  'fuzz-samples',
  executable(
    'sample-tests',
    'samples_test.cpp',
    cpp_args: '-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'samples'),
    dependencies: [readers_dep, test_main_dep],
    override_options: test_options,
  ),
)

# A library, so that every build compiles it and the linter knows its flags.
driver = static_library('driver', 'driver.cpp', dependencies: readers_dep, override_options: test_options)
if get_option('fuzz')
  executable('fuzzer', link_whole: driver, link_args: '-fsanitize=fuzzer', dependencies: readers_dep)
endif
