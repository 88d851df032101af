test('show', test_python, args: files('test_show.py'), env: test_env, depends: tautomer, timeout: 300)

viewer_env = test_env + {'TAUTOMER_VIEWER': has_viewer ? 'enabled' : 'disabled'}
foreach name : ['command', 'explorer', 'report']
  test('view-' + name, test_python, args: files('test_' + name + '.py'), env: viewer_env, depends: tautomer, timeout: 300)
endforeach
