#include "signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "binding.hpp"
#include "tautomer/api/graph_file.hpp"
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
      const ir::Range range = ranges.of(name);
      if (value < range.low || value > range.high.value_or(value))
        throw Error(fmt::format("{} is outside the range of {}", value, quote(name)));
    });
  }
  return ranges;
}

onnx::Input& input_named(Inputs& inputs, const std::string& name, const std::string& place) {
  std::vector<std::string> known;
  for (onnx::Input& input : inputs) {
    if (known.emplace_back(input.name) == name) return input;
  }
  throw Error(place, fmt::format("there is no input {}{}", quote(name), suggestion(name, known)));
}

optimize::Bindings read_bindings(const OptimizeRequest& request, Inputs& inputs) {
  optimize::Bindings bindings;
  for (const auto& entry : request.bindings) {
    const onnx::Input& input = input_named(inputs, entry.first, request.input + ": --bind");
    const std::string place = fmt::format("{}: --bind {}", request.input, quote(entry.first));
    bindings.emplace(entry.first, at_place(place, [&] { return read_binding(entry.second, input.type); }));
  }
  return bindings;
}

/// Two shapes may differ on a name, since nothing makes axes of one name equal. It then stays open in other inputs.
void give_shapes(const OptimizeRequest& request, GraphFormat format, Signature& signature) {
  const std::string place = request.input + ": --input-shape";
  std::set<std::string> disputed;
  for (const auto& [name, extents] : request.input_shapes) {
    ir::Type& type = input_named(signature.inputs, name, place).type;
    const ir::Shape shape = ir::to_shape(extents);
    bool fits = (type.ranked ? type.rank() == shape.size() : type.element != ir::ElementType::other) &&
                shape.size() <= ir::max_rank;
    for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
      const ir::Symbol* size = type.ranked ? type.shape[axis].as_symbol() : nullptr;
      const ir::Range range = size != nullptr ? signature.ranges.of(size->name()) : ir::Range();
      fits = extents[axis] >= range.low && extents[axis] <= range.high.value_or(extents[axis]) &&
             (!type.ranked || size != nullptr || type.shape[axis] == shape[axis]);
      if (size != nullptr && signature.shaped.try_emplace(size->name(), extents[axis]).first->second != extents[axis])
        disputed.insert(size->name());
    }
    if (!fits) {
      throw Error(place, fmt::format("{} is {}, and within its ranges cannot have the shape {}", quote(name),
                                     to_string(type), to_string(shape)));
    }
    type = {type.element, shape};
  }
  for (const std::string& name : disputed) signature.shaped.erase(name);
  for (const auto& [name, size] : signature.shaped) signature.ranges.declared[name] = {size, size};
  if (!disputed.empty() && format == GraphFormat::text) {
    throw Error(place, fmt::format("the shapes differ on {}", quote(*disputed.begin())));
  }
}

Signature promised_signature(const OptimizeRequest& request, GraphFormat format, std::vector<onnx::Input> inputs,
                             const ir::Ranges& declared) {
  Signature signature{.ranges = promised_ranges(request, inputs, declared)};
  signature.inputs = std::move(inputs);
  give_shapes(request, format, signature);
  signature.bindings = read_bindings(request, signature.inputs);
  return signature;
}

}  // namespace

void check_assumed_names(const OptimizeRequest& request, const std::vector<onnx::Input>& inputs,
                         const std::vector<std::string>& data_sizes) {
  std::set<std::string> names = size_names(inputs);
  names.insert(data_sizes.begin(), data_sizes.end());
  for (const auto& entry : request.assumed)
    at_place(request.input + ": --assume", [&] { require_size(entry.first, names); });
}

Signature signature_of(const OptimizeRequest& request, std::vector<onnx::Input> inputs) {
  return promised_signature(request, GraphFormat::onnx, std::move(inputs), {});
}

Signature signature_of(const OptimizeRequest& request, const ir::Graph& graph) {
  std::vector<onnx::Input> inputs;
  for (const ir::ValueId input : graph.inputs()) inputs.push_back({graph[input].name, graph[input].type});
  check_assumed_names(request, inputs, {});
  return promised_signature(request, GraphFormat::text, std::move(inputs), graph.ranges);
}

Signature read_signature(const OptimizeRequest& request) {
  return graph_format(request.input) == GraphFormat::text
             ? signature_of(request, read_graph(request.input))
             : signature_of(request, onnx::Model::read(request.input).inputs());
}

}  // namespace tautomer::api
