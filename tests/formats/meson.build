test('formats', test_python, args: files('test_formats.py'), env: test_env, depends: tautomer)
