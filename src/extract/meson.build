extract_lib = static_library(
  'tautomer-extract',
  files(
    'graph.cpp',
    'local_search.cpp',
    'problem.cpp',
    'search.cpp',
    'selection.cpp',
    'solve.cpp',
    'structure.cpp',
    'terms.cpp',
    'trees.cpp',
  ),
  dependencies: [egraph_dep],
)
extract_dep = declare_dependency(link_with: extract_lib, dependencies: [egraph_dep])
