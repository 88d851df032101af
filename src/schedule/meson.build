schedule_lib = static_library(
  'tautomer-schedule',
  files(
    'block_edits.cpp',
    'finish.cpp',
    'gpu_rules.cpp',
    'loop_edits.cpp',
    'nests.cpp',
    'parameters.cpp',
    'rules.cpp',
    'samples.cpp',
    'schedule.cpp',
    'tiling.cpp',
    'trace.cpp',
  ),
  dependencies: loop_dep,
)
schedule_dep = declare_dependency(link_with: schedule_lib, dependencies: loop_dep)
