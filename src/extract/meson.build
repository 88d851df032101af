extract_lib = static_library(
  'tautomer-extract',
  files(
    'branch.cpp',
    'egraph.cpp',
    'exit_cuts.cpp',
    'graph.cpp',
    'integer_program.cpp',
    'landmarks.cpp',
    'local_search.cpp',
    'needs.cpp',
    'problem.cpp',
    'reduction.cpp',
    'relaxation.cpp',
    'search.cpp',
    'selection.cpp',
    'solve.cpp',
    'structure.cpp',
    'terms.cpp',
    'trees.cpp',
  ),
  dependencies: [egraph_dep, dependency('cbc', include_type: 'system'), dependency('threads')],
)
extract_dep = declare_dependency(link_with: extract_lib, dependencies: [egraph_dep])
