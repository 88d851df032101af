# `cheapest_trees` and its inputs, which come with the e-graph alone.
tree_extraction_sources = files('egraph.cpp', 'problem.cpp', 'structure.cpp', 'trees.cpp')
extract_sources = tree_extraction_sources
extract_deps = [egraph_dep]

if not get_option('egraph_only')
  cbc_dep = dependency('cbc', include_type: 'system')
  extract_deps += cbc_dep
  extract_sources += files(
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
  )
endif

extract_lib = static_library('tautomer-extract', extract_sources, dependencies: extract_deps)
extract_dep = declare_dependency(link_with: extract_lib, dependencies: [egraph_dep])
