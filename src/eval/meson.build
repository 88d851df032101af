eigen_dep = dependency('eigen3', include_type: 'system')

eval_lib = static_library(
  'tautomer-eval',
  files(
    'arithmetic.cpp',
    'effort.cpp',
    'error_bound.cpp',
    'evaluate.cpp',
    'infer_sizes.cpp',
    'layout.cpp',
    'matrix_product.cpp',
    'movement.cpp',
    'npy.cpp',
    'pairwise_order.cpp',
    'storage.cpp',
  ),
  # At -O2, g++ 12 vectorizes only loops whose length it knows.
  override_options: get_option('optimization') == '2' ? ['optimization=3'] : [],
  dependencies: [ir_dep, eigen_dep],
)
eval_dep = declare_dependency(link_with: eval_lib, dependencies: [ir_dep])
