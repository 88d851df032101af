#include "signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "binding.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::api {
namespace {

using Inputs = std::vector<onnx::Input>;

std::set<std::string> size_names(const Inputs& inputs) {
  std::set<std::string> all;
  for (const onnx::Input& input : inputs) {
    std::vector<std::string> own;
    for (const ir::Size& size : input.type.shape) collect_names(size, own);
    all.insert(own.begin(), own.end());
  }
  return all;
}

void require_size(const std::string& name, const std::set<std::string>& names) {
  if (names.contains(name)) return;
  const std::vector<std::string> known(names.begin(), names.end());
  throw Error(fmt::format("no input has the size {}{}", quote(name),
                          known.empty() ? "; all sizes are fixed" : suggestion(name, known)));
}

/// `ranges`, narrowed by the request's. A graph that was optimized for a range may be wrong outside it.
ir::Ranges promised_ranges(const OptimizeRequest& request, const Inputs& inputs, ir::Ranges ranges) {
  const std::set<std::string> names = size_names(inputs);
  for (const auto& entry : request.dims) {
    at_place(request.input + ": --dim", [&] {
      const auto& [name, promised] = entry;
      require_size(name, names);
      if (promised.low < 0 || promised.high.value_or(promised.low) < promised.low)
        throw Error(fmt::format("the range of {} needs 0 <= LO <= HI", quote(name)));
      ir::Range range = ranges.of(name);
      range.low = std::max(range.low, promised.low);
      if (promised.high) range.high = std::min(*promised.high, range.high.value_or(*promised.high));
      if (range.high.value_or(range.low) < range.low)
        throw Error(fmt::format("no value of {} is in both this range and the graph's", quote(name)));
      ranges.declared[name] = range;
    });
  }
  for (const auto& entry : request.assumed) {
    at_place(request.input + ": --assume", [&] {
      const auto& [name, value] = entry;
      require_size(name, names);
      const ir::Range range = ranges.of(name);
      if (value < range.low || value > range.high.value_or(value))
        throw Error(fmt::format("{} is outside the range of {}", value, quote(name)));
    });
  }
  return ranges;
}

optimize::Bindings read_bindings(const OptimizeRequest& request, const Inputs& inputs) {
  std::vector<std::string> known;
  for (const onnx::Input& input : inputs) known.push_back(input.name);
  optimize::Bindings bindings;
  for (const auto& entry : request.bindings) {
    const auto input = std::ranges::find(inputs, entry.first, &onnx::Input::name);
    if (input == inputs.end()) {
      throw Error(request.input + ": --bind",
                  fmt::format("there is no input {}{}", quote(entry.first), suggestion(entry.first, known)));
    }
    const std::string place = fmt::format("{}: --bind {}", request.input, quote(entry.first));
    bindings.emplace(entry.first, at_place(place, [&] { return read_binding(entry.second, input->type); }));
  }
  return bindings;
}

}  // namespace

Signature signature_of(const OptimizeRequest& request, std::vector<onnx::Input> inputs, const ir::Ranges& declared) {
  ir::Ranges ranges = promised_ranges(request, inputs, declared);
  optimize::Bindings bindings = read_bindings(request, inputs);
  return {std::move(inputs), std::move(ranges), std::move(bindings)};
}

}  // namespace tautomer::api
