#include "check.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "hand_over.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code failure;
    path = std::filesystem::temp_directory_path(failure) / "tautomer-XXXXXX";
    if (failure || mkdtemp(path.data()) == nullptr)
      throw Error("--check", "cannot make a temporary folder: " +
                                 std::generic_category().message(failure ? failure.value() : errno));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path;
};

}  // namespace

Exit check_result(const api::Optimization& optimization) {
  const api::OptimizeRequest& request = optimization.request();
  const TemporaryFolder folder;
  std::vector paths{request.input, folder.path + "/optimized.onnx"};
  optimization.write(paths.back());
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
