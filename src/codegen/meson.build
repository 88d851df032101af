dl_dep = dependency('dl')
codegen_deps = [loop_dep, dl_dep]
codegen_lib = static_library(
  'tautomer-codegen',
  files(
    'blocks.cpp',
    'code.cpp',
    'compiler.cpp',
    'device.cpp',
    'functions.cpp',
    'library.cpp',
    'loops.cpp',
    'nests.cpp',
    'source.cpp',
    'stopwatch.cpp',
    'storage.cpp',
    'values.cpp',
  ),
  custom_target(
    'codegen-runtime',
    input: [
      'runtime/call.h',
      'runtime/cpu.h',
      'runtime/cuda.h',
      'runtime/cuda_driver.h',
      'runtime/custom_operators.h',
      'runtime/jobs.h',
      'runtime/launch.h',
      'runtime/opencl.h',
      'runtime/opencl_driver.h',
      'runtime/scalars.h',
      'runtime/stopwatch.c',
      'runtime/threads.h',
      'runtime/vectors.h',
    ],
    output: 'runtime.cpp',
    command: [embed, 'codegen', '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: codegen_deps,
)
codegen_dep = declare_dependency(link_with: codegen_lib, dependencies: codegen_deps)
