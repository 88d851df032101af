saturation_sources = files(
  'directed_rule.cpp',
  'prepared_rule.cpp',
  'risk.cpp',
  'rule_traits.cpp',
  'size_solver.cpp',
  'skeleton.cpp',
  'tensor_egraph.cpp',
  'tensor_rules.cpp',
  'vocabulary.cpp',
)
