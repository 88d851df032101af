rule_file_sources = files(
  'egglog.cpp',
  'json_format.cpp',
  'onnxscript.cpp',
  'pattern.cpp',
  'reading.cpp',
  'rule_cost.cpp',
  'rule_export.cpp',
  'text_format.cpp',
) + [
  custom_target(
    'builtin-rules',
    input: files('../../../rules/core.tr', '../../../rules/synthesized.json'),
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
