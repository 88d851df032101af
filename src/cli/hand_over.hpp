#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::cli {

/// Has the Python package do what needs ONNX Runtime, and returns its exit status. The interpreter is
/// `$TAUTOMER_PYTHON`, or the `python3` beside this program, or that on the path. `paths` go apart from the request,
/// since they need not be UTF-8. Without any, the package only says whether it could.
Exit hand_over(std::string_view purpose, Json::Object request = {}, const std::vector<std::string>& paths = {});

}  // namespace tautomer::cli
