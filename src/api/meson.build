api_deps = [optimize_dep, synth_dep, onnx_dep]
api_lib = static_library(
  'tautomer-api',
  files(
    'binding.cpp',
    'graph_file.cpp',
    'identity.cpp',
    'memory_limit.cpp',
    'optimize_file.cpp',
    'optimize_report.cpp',
    'optimize_summary.cpp',
    'rule_sets.cpp',
    'signature.cpp',
    'synthesis.cpp',
  ),
  dependencies: api_deps,
)
api_dep = declare_dependency(link_with: api_lib, dependencies: api_deps)
