examples = []
foreach name : ['constant_folding', 'differentiation', 'lambda']
  examples += executable(name, name + '.cpp', dependencies: extract_dep, build_by_default: false)
endforeach
