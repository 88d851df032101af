# `cheapest_trees` and its inputs, which come with the e-graph alone.
tree_extraction_lib = static_library(
  'tautomer-tree-extraction',
  files('best_terms.cpp', 'egraph.cpp', 'problem.cpp', 'structure.cpp', 'trees.cpp'),
  dependencies: egraph_dep,
)
if get_option('egraph_only')
  subdir_done()
endif

cbc_dep = dependency('cbc', include_type: 'system')
extract_lib = static_library(
  'tautomer-extract',
  files(
    'branch.cpp',
    'exit_cuts.cpp',
    'graph.cpp',
    'integer_program.cpp',
    'landmarks.cpp',
    'local_search.cpp',
    'needs.cpp',
    'reduction.cpp',
    'relaxation.cpp',
    'search.cpp',
    'selection.cpp',
    'solve.cpp',
    'terms.cpp',
  ),
  dependencies: [egraph_dep, cbc_dep],
)
extract_dep = declare_dependency(link_with: [extract_lib, tree_extraction_lib], dependencies: egraph_dep)
