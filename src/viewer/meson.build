node = find_program('node', version: '>=18', required: get_option('viewer'))
npm = find_program('npm', required: get_option('viewer'))
has_viewer = node.found() and npm.found()

if has_viewer
  viewer_page = custom_target(
    'viewer-page',
    input: ['bundle.js', 'package.json', 'package-lock.json', 'page.html'],
    output: 'viewer_page.html',
    depfile: 'viewer_page.d',
    command: [node, '@INPUT0@', npm, '@PRIVATE_DIR@', '@OUTPUT@', '@DEPFILE@'],
  )
else
  # An empty page tells page.cpp that there is no viewer.
  viewer_page = custom_target('viewer-page', output: 'viewer_page.html', command: [python, '-c', 'pass'], capture: true)
endif

viewer_lib = static_library(
  'tautomer-viewer',
  files('call_shapes.cpp', 'page.cpp', 'report_check.cpp'),
  custom_target(
    'viewer-page-text',
    input: viewer_page,
    output: 'viewer_page.cpp',
    command: [embed, 'viewer', '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: api_dep,
)
viewer_dep = declare_dependency(link_with: viewer_lib, dependencies: api_dep)
