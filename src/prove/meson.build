z3_dep = dependency('z3', include_type: 'system')

prove_lib = static_library(
  'tautomer-prove',
  files(
    'check_rule.cpp',
    'claim.cpp',
    'enclosure.cpp',
    'normal/algebra.cpp',
    'normal/binders.cpp',
    'normal/cells.cpp',
    'normal/elements.cpp',
    'normal/exponentials.cpp',
    'normal/functions.cpp',
    'normal/indices.cpp',
    'normal/infinities.cpp',
    'normal/max_over.cpp',
    'normal/order.cpp',
    'normal/ratio.cpp',
    'normal/replace.cpp',
    'normal/size_cases.cpp',
    'normal/sum_and_product.cpp',
    'permutations.cpp',
    'prove.cpp',
    'refute.cpp',
    'samples.cpp',
    'solver.cpp',
    'stars.cpp',
  ),
  dependencies: [rewrite_dep, z3_dep],
)
prove_dep = declare_dependency(link_with: prove_lib, dependencies: [rewrite_dep])
