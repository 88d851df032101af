test('show', test_python, args: files('test_show.py'), env: test_env, depends: tautomer, timeout: 300)

viewer_env = test_env + {'TAUTOMER_VIEWER': has_viewer ? 'enabled' : 'disabled'}
test('view-command', test_python, args: files('test_command.py'), env: viewer_env, depends: tautomer, timeout: 300)
foreach browser : ['chromium', 'firefox']
  foreach name : ['explorer', 'report']
    test(
      'view-@0@-@1@'.format(name, browser),
      test_python,
      args: files('test_' + name + '.py'),
      env: viewer_env + {'TAUTOMER_BROWSER': browser},
      depends: tautomer,
      timeout: 600,
    )
  endforeach
endforeach
