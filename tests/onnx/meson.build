round_trip = executable(
  'onnx-round-trip',
  'round_trip.cpp',
  dependencies: api_dep,
  override_options: test_options,
)

foreach name : [
  'backend',
  'cleanup',
  'dispatch',
  'files',
  'folding',
  'fusing',
  'optimizing',
  'random',
  'reading',
  'subgraphs',
  'trust',
  'writing',
]
  test(
    'onnx-' + name,
    test_python,
    args: files('test_' + name + '.py'),
    env: test_env + {'ROUND_TRIP': round_trip.full_path()},
    depends: round_trip,
    timeout: 600,
  )
endforeach
