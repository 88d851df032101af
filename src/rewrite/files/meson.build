builtin_rules = custom_target(
  'builtin-rules',
  input: files('embed.py', '../../../rules/core.tr', '../../../rules/synthesized.json'),
  output: 'builtin_rules.cpp',
  command: [python, '@INPUT0@', '@OUTPUT@', '@INPUT1@', '@INPUT2@'],
)
rule_file_sources = files('json_format.cpp', 'reading.cpp', 'rule_cost.cpp', 'text_format.cpp') + [builtin_rules]
