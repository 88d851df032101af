target_lib = static_library(
  'tautomer-target',
  files('kernels.cpp', 'onnx_forms.cpp', 'onnx_support.cpp', 'onnxruntime_bugs.cpp', 'profile.cpp', 'targets.cpp'),
  custom_target(
    'shipped-profile',
    input: 'shipped_profile.json',
    output: 'shipped_profile.cpp',
    command: [embed, 'target', '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: ir_dep,
)
target_dep = declare_dependency(link_with: target_lib, dependencies: ir_dep)
