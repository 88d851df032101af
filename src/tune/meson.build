tune_lib = static_library(
  'tautomer-tune',
  files('jumps.cpp', 'proposer.cpp', 'records.cpp', 'reference.cpp', 'tune.cpp'),
  dependencies: [schedule_dep, codegen_dep],
)
tune_dep = declare_dependency(link_with: tune_lib, dependencies: [schedule_dep, codegen_dep])
