api_deps = [optimize_dep, synth_dep, onnx_dep, tune_dep]
api_lib = static_library(
  'tautomer-api',
  files(
    'binding.cpp',
    'compile.cpp',
    'flag_text.cpp',
    'graph_file.cpp',
    'identity.cpp',
    'kernel_library.cpp',
    'memory_limit.cpp',
    'optimize_file.cpp',
    'optimize_report.cpp',
    'optimize_summary.cpp',
    'rule_sets.cpp',
    'savings.cpp',
    'signature.cpp',
    'synthesis.cpp',
  ),
  dependencies: api_deps,
  # Meson 1.0 expects one batch too many where the files fill the last exactly.
  override_options: ['unity_size=16'],
)
api_dep = declare_dependency(link_with: api_lib, dependencies: api_deps)
