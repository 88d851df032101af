prove_dep = declare_dependency(dependencies: [rewrite_dep])
