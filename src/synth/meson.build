synth_dep = declare_dependency(dependencies: [prove_dep, extract_dep])
