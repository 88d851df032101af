extract_dep = declare_dependency(dependencies: [egraph_dep])
