constant_folding = executable(
  'constant-folding',
  'constant_folding.cpp',
  dependencies: extract_dep,
  build_by_default: false,
)
