#include <fmt/core.h>

#include <memory>

#include "commands.hpp"
#include "hand_over.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

struct CompareFlags {
  std::string first;
  std::string second;
  std::vector<std::string> sizes;
  std::vector<std::string> inputs;
  std::string kernels;
  std::optional<double> tolerance;
  std::int64_t threads = 1;
};

Json parse_sizes(const std::string& list) {
  Json::Object sizes;
  for (const std::string_view pair : split(list, ',')) {
    const std::size_t equals = pair.rfind('=');
    const auto size = equals == pair.npos ? std::nullopt : to_number<std::int64_t>(pair.substr(equals + 1));
    if (!size || *size < 0) throw Error("--sizes " + quote(list), "expected NAME=N,... with whole numbers from 0 up");
    sizes.emplace_back(trimmed(pair.substr(0, equals)), *size);
  }
  return sizes;
}

Exit run_compare(const CompareFlags& flags) {
  Json::Array sizes;
  for (const std::string& list : flags.sizes) sizes.push_back(parse_sizes(list));
  Json::Array names;
  std::vector paths{flags.first, flags.second, flags.kernels};
  for (const std::string& input : flags.inputs) {
    const std::size_t equals = input.ends_with(".npz") ? std::string::npos : input.find('=');
    names.push_back(equals == std::string::npos ? Json() : Json(input.substr(0, equals)));
    paths.push_back(input.substr(equals + 1));
  }
  return hand_over("compare",
                   {{"sizes", sizes}, {"names", names}, {"tolerance", flags.tolerance}, {"threads", flags.threads}},
                   paths);
}

}  // namespace

Command compare_command() {
  const auto flags = std::make_shared<CompareFlags>();
  return {
      .name = "compare",
      .summary = "Run two models in ONNX Runtime, and compare their values and latency",
      .example = "tautomer compare model.onnx cheaper.onnx --sizes batch=1,sequence=128 --input sample.npz",
      .arguments =
          {
              {"A", &flags->first, "GRAPH", "A .onnx or .tg file; the inputs are made to fit it", true},
              {"B", &flags->second, "GRAPH", "Another, with the same outputs", true},
              {"--sizes", &flags->sizes, "NAME=N,...",
               "A run on random inputs of these sizes (default: several small ones)"},
              {"--input", &flags->inputs, "FILE.npz|NAME=FILE.npy", "A run on your inputs; those left out are random"},
              {"--kernels", &flags->kernels, "LIB.so", "A library of custom operators that the models need"},
              {"--tolerance", &flags->tolerance, "X",
               "The difference allowed, as a share of the largest element (default: 0.001)"},
              {"--threads", &flags->threads, "N", "Threads of ONNX Runtime while it is timed (default: 1)"},
          },
      .run = [flags] { return run_compare(*flags); },
  };
}

}  // namespace tautomer::cli
