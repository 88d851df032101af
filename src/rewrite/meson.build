rewrite_dep = declare_dependency(dependencies: [egraph_dep, eval_dep])
