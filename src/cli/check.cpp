#include "check.hpp"

#include "hand_over.hpp"
#include "tautomer/support/process.hpp"

namespace tautomer::cli {

Exit check_result(const api::Optimization& optimization) {
  const api::OptimizeRequest& request = optimization.request();
  const ScratchFolder folder;
  std::vector paths{request.input, folder.file("optimized.onnx"),
                    request.kernels.empty() ? "" : folder.file("kernels.so")};
  optimization.write(paths[1]);
  optimization.write_kernels(paths[2]);
  Json::Object dims;
  Json::Object shapes;
  Json::Array bound;
  for (const auto& [name, range] : request.dims) dims.emplace_back(name, Json::Array{range.low, range.high});
  for (const auto& [name, extents] : request.input_shapes)
    shapes.emplace_back(name, Json::Array(extents.begin(), extents.end()));
  for (const auto& [name, value] : request.bindings) {
    bound.emplace_back(name);
    paths.push_back(std::get<std::string>(value));
  }
  return hand_over("--check",
                   {{"dims", dims},
                    {"input_shapes", shapes},
                    {"bound", bound},
                    {"assumed", Json::Object(request.assumed.begin(), request.assumed.end())},
                    {"freeze", request.freeze},
                    {"outputs", Json::Array(request.outputs.begin(), request.outputs.end())},
                    {"tolerance", request.numerics == optimize::Numerics::exact ? Json(0) : Json()}},
                   paths);
}

}  // namespace tautomer::cli
