cli_sources = files(
  'command_line.cpp',
  'console.cpp',
  'derive.cpp',
  'extract.cpp',
  'main.cpp',
  'optimize.cpp',
  'prove.cpp',
  'rules.cpp',
  'run.cpp',
  'saturate.cpp',
  'show.cpp',
  'synth.cpp',
  'view.cpp',
)
cli_args = ['-DTAUTOMER_VERSION="@0@"'.format(meson.project_version())]
cli_deps = [viewer_dep, dependency('CLI11', include_type: 'system')]
