saturation_sources = files(
  'prepared_rule.cpp',
  'rule_traits.cpp',
  'size_solver.cpp',
  'tensor_egraph.cpp',
  'tensor_rules.cpp',
  'vocabulary.cpp',
)
