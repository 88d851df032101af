test('optimize-command', test_python, args: files('test_optimize.py'), env: test_env, depends: tautomer, timeout: 300)
test('summary', test_python, args: files('test_summary.py'), env: test_env, depends: tautomer, timeout: 300)
test('habits', test_python, args: files('test_habits.py'), env: test_env, depends: tautomer, timeout: 120)
test('manual', test_python, args: files('test_manual.py'), env: test_env, depends: tautomer)
