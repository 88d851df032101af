mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
synth_args = ['-DTAUTOMER_VERSION="@0@"'.format(meson.project_version())]
if mpi_dep.found()
  synth_args += ['-DTAUTOMER_MPI', '-DOMPI_SKIP_MPICXX']
endif

synth_lib = static_library(
  'tautomer-synth',
  files(
    'any_attribute.cpp',
    'any_axis.cpp',
    'attributes.cpp',
    'buckets.cpp',
    'checkpoint.cpp',
    'cluster.cpp',
    'conjecture.cpp',
    'derive.cpp',
    'enumerate.cpp',
    'exchange.cpp',
    'generalize.cpp',
    'grammar.cpp',
    'identities.cpp',
    'kernel.cpp',
    'kernel_compiler.cpp',
    'memory_estimate.cpp',
    'naming.cpp',
    'ranks.cpp',
    'redundancy.cpp',
    'rule_names.cpp',
    'sample_test.cpp',
    'samples.cpp',
    'several_outputs.cpp',
    'sieve.cpp',
    'synthesize.cpp',
    'term_store.cpp',
    'widen.cpp',
    'workload.cpp',
  ),
  cpp_args: synth_args,
  dependencies: [prove_dep, extract_dep, boost_dep, tbb_dep, mpi_dep],
)
synth_dep = declare_dependency(link_with: synth_lib, dependencies: [prove_dep, extract_dep])
