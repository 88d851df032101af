egraph_lib = static_library(
  'tautomer-egraph',
  files(
    'applier.cpp',
    'buffer.cpp',
    'compile.cpp',
    'egraph.cpp',
    'explain.cpp',
    'index.cpp',
    'language.cpp',
    'match_filter.cpp',
    'matcher.cpp',
    'parse.cpp',
    'plan.cpp',
    'proof_forest.cpp',
    'runner.cpp',
    'serialized.cpp',
    'serialized_read.cpp',
    'serialized_write.cpp',
    'store.cpp',
    'table.cpp',
    'term.cpp',
  ),
  # Without this, g++ 12 leaves the loops over a batch's columns scalar.
  cpp_args: cpp.get_supported_arguments('-ftree-vectorize'),
  dependencies: support_dep,
)
egraph_dep = declare_dependency(link_with: egraph_lib, dependencies: [support_dep])
