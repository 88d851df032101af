egraph_dep = declare_dependency(dependencies: [support_dep])
