subdir('files')
subdir('saturation')

rewrite_lib = static_library(
  'tautomer-rewrite',
  files('identities.cpp', 'rule.cpp') + rule_file_sources + saturation_sources,
  dependencies: [egraph_dep, eval_dep],
)
rewrite_dep = declare_dependency(link_with: rewrite_lib, dependencies: [egraph_dep, eval_dep])
