project(
  'tautomer',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.0.1',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=3',
    'pkgconfig.relocatable=true',
    # Files are compiled in batches, which parse the headers and instantiate the templates once.
    'unity=on',
    'unity_size=12',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments(
    '-Wshadow',
    '-Werror=switch',
    '-Wno-missing-field-initializers',
    # Folded constants and fingerprints must not depend on whether the target has a fused multiply-add.
    '-ffp-contract=off',
    # g++ 12 raises these inside correct code of libstdc++ and Boost.Container.
    '-Wno-restrict',
    '-Wno-stringop-overread',
    '-Wno-maybe-uninitialized',
    # In a unity batch, g++ takes each source file for a header.
    '-Wno-subobject-linkage',
    # g++ then seldom collects its garbage, and takes a tenth less time and about 1 GB for a batch.
    '--param=ggc-min-heapsize=800000',
  ),
  language: 'cpp',
)

# From 1.4 on, Meson ties the standard library's bounds checks to assertions. An optimized build keeps only ours.
if meson.version().version_compare('>=1.4') and get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

boost_dep = dependency('boost', version: '>=1.81', include_type: 'system')
fmt_dep = dependency('fmt', include_type: 'system')
tbb_dep = dependency('tbb', include_type: 'system')
threads_dep = dependency('threads')
public_headers = include_directories('include')

# The layers, in dependency order. docs/architecture.md says which may include which.
subdir('src/support')
subdir('src/egraph')
subdir('src/extract')
if not get_option('egraph_only')
  python = find_program('python3')
  embed = [python, files('src/support/embed.py')]
  subdir('src/ir')
  subdir('src/eval')
  subdir('src/target')
  subdir('src/rewrite')
  subdir('src/prove')
  subdir('src/synth')
  subdir('src/optimize')
  subdir('src/loop')
  subdir('src/schedule')
  subdir('src/codegen')
  subdir('src/tune')
  subdir('src/onnx')
  subdir('src/api')
  subdir('src/viewer')
endif

# What other programs get: each package is one archive, with the headers that docs/library.md lists.
packages = {
  'tautomer-egraph': {
    'description': 'E-graphs and equality saturation for any language',
    'layers': [support_lib, egraph_lib, tree_extraction_lib],
    'links': [fmt_dep, tbb_dep, threads_dep],
    'headers': {
      'support': ['error', 'id', 'progress', 'stop'],
      'egraph': [
        'analysis',
        'egraph',
        'explain',
        'folding',
        'language',
        'rule',
        'runner',
        'scheduler',
        'serialized',
        'term',
      ],
      'extract': ['egraph', 'extract', 'problem'],
    },
  },
}
if not get_option('egraph_only')
  packages += {
    'tautomer': {
      'description': 'Equality saturation for tensor graphs',
      'layers': [
        support_lib,
        egraph_lib,
        tree_extraction_lib,
        extract_lib,
        ir_lib,
        eval_lib,
        target_lib,
        rewrite_lib,
        prove_lib,
        synth_lib,
        optimize_lib,
        loop_lib,
        schedule_lib,
        codegen_lib,
        tune_lib,
        onnx_lib,
        api_lib,
        viewer_lib,
      ],
      'links': [fmt_dep, tbb_dep, threads_dep, dl_dep, cbc_dep, z3_dep, mpi_dep] + onnx_schema_links,
      'headers': {
        'support': ['json'],
        'ir': ['definition', 'graph', 'graph_text', 'operator', 'ranges', 'size', 'tensor', 'term', 'type'],
        'rewrite': ['rule', 'rule_export', 'rule_file'],
        'prove': ['prove'],
        'synth': ['cluster', 'derive', 'synthesize', 'workload'],
        'optimize': ['optimize', 'rules', 'trace'],
        'api': ['graph_file', 'optimize_file'],
        'viewer': ['page'],
      },
    },
  }
endif

archives = []
foreach name, package : packages
  objects = []
  foreach layer : package['layers']
    objects += layer.extract_all_objects(recursive: false)
  endforeach
  links = []
  foreach link : package['links']
    links += link.partial_dependency(link_args: true, links: true)
  endforeach
  archive = static_library(name, objects: objects, install: not meson.is_subproject())
  archives += archive
  meson.override_dependency(
    name,
    declare_dependency(link_with: archive, include_directories: public_headers, dependencies: links),
  )
  if not meson.is_subproject()
    import('pkgconfig').generate(archive, description: package['description'], libraries: links)
    foreach layer, headers : package['headers']
      foreach header : headers
        install_headers('include/tautomer' / layer / header + '.hpp', subdir: 'tautomer' / layer)
      endforeach
    endforeach
  endif
endforeach

if meson.is_subproject() or get_option('egraph_only')
  subdir_done()
endif

subdir('src/cli')
tautomer = executable('tautomer', cli_sources, cpp_args: cli_args, dependencies: cli_deps, install: true)
subdir('src/python')

subdir('examples')
subdir('tests')
