test(
  'install',
  python,
  args: files('test_install.py'),
  env: test_env + {'BUILD': meson.project_build_root()},
  depends: [tautomer, archives, has_python_package ? python_package : []],
  timeout: 300,
)
