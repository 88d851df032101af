api_dep = declare_dependency(dependencies: [optimize_dep, synth_dep, onnx_dep])
