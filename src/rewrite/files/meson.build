rule_file_sources = files(
  'egglog.cpp',
  'json_format.cpp',
  'onnxscript.cpp',
  'pattern.cpp',
  'reading.cpp',
  'rule_cost.cpp',
  'rule_export.cpp',
  'special_cases.cpp',
  'text_format.cpp',
) + [
  custom_target(
    'builtin-rules',
    input: files(
      '../../../rules/core.tr',
      '../../../rules/kernel_forms.tr',
      '../../../rules/released.tr',
      '../../../rules/simplifying.tr',
      '../../../rules/synthesized.json',
    ),
    output: 'builtin_rules.cpp',
    command: [embed, 'rewrite', '@OUTPUT@', '@INPUT@'],
  ),
  custom_target(
    'export-preludes',
    input: files('egglog_prelude.egg', 'onnxscript_runtime.py'),
    output: 'export_preludes.cpp',
    command: [embed, 'rewrite', '@OUTPUT@', '@INPUT@'],
  ),
]
