# An interpreter that was not built with a sanitizer cannot load a module that was.
if not has_python_package or get_option('b_sanitize') != 'none'
  subdir_done()
endif

foreach name : ['calls', 'check', 'compare', 'compile', 'egraph', 'manual', 'optimize', 'rules', 'types']
  test(
    'python-' + name,
    package_python,
    args: files('test_' + name + '.py'),
    env: test_env + {
      'PYTHONPATH': python_package_path,
      'TAUTOMER_PYTHON': package_python.full_path(),
      'MYPY_CACHE_DIR': meson.current_build_dir() / 'mypy',
    },
    depends: [tautomer, python_package],
    timeout: 120,
  )
endforeach
