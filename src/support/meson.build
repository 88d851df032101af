json_dep = dependency('nlohmann_json', include_type: 'system')

support_lib = static_library(
  'tautomer-support',
  files('error.cpp', 'file.cpp', 'json.cpp', 'json_parse.cpp', 'parallel.cpp', 'process.cpp', 'suggest.cpp', 'text.cpp'),
  include_directories: public_headers,
  dependencies: [fmt_dep, json_dep, tbb_dep, threads_dep],
)
support_dep = declare_dependency(
  link_with: support_lib,
  include_directories: public_headers,
  dependencies: [boost_dep, fmt_dep],
)
