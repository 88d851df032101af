cli_sources = files(
  'calibrate.cpp',
  'check.cpp',
  'command_line.cpp',
  'compare.cpp',
  'compile.cpp',
  'console.cpp',
  'derive.cpp',
  'egraph_file.cpp',
  'extract.cpp',
  'hand_over.cpp',
  'loop_flags.cpp',
  'main.cpp',
  'optimize.cpp',
  'outputs.cpp',
  'prove.cpp',
  'rules.cpp',
  'run.cpp',
  'saturate.cpp',
  'schedule.cpp',
  'show.cpp',
  'smallest_terms.cpp',
  'synth.cpp',
  'view.cpp',
)
cli_args = ['-DTAUTOMER_VERSION="@0@"'.format(meson.project_version())]
cli_deps = [viewer_dep, dependency('CLI11', include_type: 'system')]

# On a large graph, the C library's allocator takes over 40% of the time. A library must leave that choice to its user.
mimalloc_dep = cpp.find_library('mimalloc', required: get_option('mimalloc'))
if mimalloc_dep.found()
  # The standard `operator new` must come first: mimalloc's own aborts when memory runs out.
  cli_deps += [cpp.find_library('stdc++'), mimalloc_dep]
endif
