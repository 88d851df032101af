mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
synth_args = ['-DTAUTOMER_VERSION="@0@"'.format(meson.project_version())]
if mpi_dep.found()
  synth_args += ['-DTAUTOMER_MPI', '-DOMPI_SKIP_MPICXX']
endif

synth_lib = static_library(
  'tautomer-synth',
  files(
    'attributes.cpp',
    'bank.cpp',
    'buckets.cpp',
    'checkpoint.cpp',
    'cluster.cpp',
    'derive.cpp',
    'enumerate.cpp',
    'generalize.cpp',
    'identities.cpp',
    'judge.cpp',
    'kernel.cpp',
    'kernel_compiler.cpp',
    'moves.cpp',
    'naming.cpp',
    'parallel.cpp',
    'ranks.cpp',
    'redundancy.cpp',
    'samples.cpp',
    'sieve.cpp',
    'synthesize.cpp',
    'widen.cpp',
    'workload.cpp',
  ),
  cpp_args: synth_args,
  dependencies: [prove_dep, extract_dep, boost_dep, tbb_dep, mpi_dep],
)
synth_dep = declare_dependency(link_with: synth_lib, dependencies: [prove_dep, extract_dep])
