test('optimize-command', test_python, args: files('test_optimize.py'), env: test_env, depends: tautomer, timeout: 300)
