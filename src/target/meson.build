target_lib = static_library(
  'tautomer-target',
  files('fusion.cpp', 'onnx_forms.cpp', 'onnx_support.cpp', 'onnxruntime_bugs.cpp', 'portable.cpp'),
  dependencies: ir_dep,
)
target_dep = declare_dependency(link_with: target_lib, dependencies: ir_dep)
