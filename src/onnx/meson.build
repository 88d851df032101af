# Only the schema is used: this library's checker and shape inference know no recent opset.
onnx_schema_links = [cpp.find_library('onnx_proto'), dependency('protobuf', include_type: 'system')]
onnx_schema_dep = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx', '-DONNX_API='],
  dependencies: onnx_schema_links,
)

onnx_lib = static_library(
  'tautomer-onnx',
  files(
    'file/load.cpp',
    'file/scopes.cpp',
    'file/splice.cpp',
    'file/tensors.cpp',
    'read/algebra.cpp',
    'read/contents.cpp',
    'read/context.cpp',
    'read/declarations.cpp',
    'read/elementwise.cpp',
    'read/import.cpp',
    'read/indexing.cpp',
    'read/node.cpp',
    'read/shape.cpp',
    'read/size_facts.cpp',
    'read/window.cpp',
    'write/assemble.cpp',
    'write/draft.cpp',
    'write/encode.cpp',
    'write/finish.cpp',
    'write/size_wires.cpp',
    'write/writer.cpp',
  ),
  dependencies: [target_dep, onnx_schema_dep],
)
onnx_dep = declare_dependency(link_with: onnx_lib, dependencies: [target_dep])
