loop_lib = static_library(
  'tautomer-loop',
  files(
    'index.cpp',
    'interpret.cpp',
    'lower.cpp',
    'parser.cpp',
    'printer.cpp',
    'program.cpp',
    'reader.cpp',
    'value.cpp',
  ),
  dependencies: eval_dep,
)
loop_dep = declare_dependency(link_with: loop_lib, dependencies: eval_dep)
