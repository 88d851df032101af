#include "tautomer/optimize/specialize.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <limits>
#include <set>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::optimize {
namespace {

using ir::Size;
using ir::ValueId;

ValueId input_named(const ir::Graph& graph, const std::string& name) {
  std::vector<std::string> known;
  for (const ValueId input : graph.inputs()) {
    if (known.emplace_back(graph[input].name) == name) return input;
  }
  throw Error(fmt::format("there is no input {}{}", quote(name), suggestion(name, known)));
}

std::int64_t parse_index(std::string_view text) {
  text = trimmed(text);
  const std::optional<std::int64_t> index = to_number<std::int64_t>(text);
  if (!index || *index == std::numeric_limits<std::int64_t>::min()) {
    throw Error(fmt::format("{} is no index; write a number, START:STOP or ...", quote(text)));
  }
  return *index;
}

/// A bound of a range, counted from the end if negative and clamped to the axis, as in Python.
Size range_bound(std::string_view text, const Size& fallback, const Size& length, const ir::Ranges& ranges) {
  if (trimmed(text).empty()) return fallback;
  const std::int64_t bound = parse_index(text);
  return simplify(bound < 0 ? ir::maximum(length + bound, 0) : ir::minimum(length, bound), ranges);
}

ValueId take_part(ir::Graph& graph, ValueId value, std::size_t axis, std::string_view item) {
  const Size length = graph[value].type.shape[axis];
  const Size axis_attribute = static_cast<std::int64_t>(axis);
  const std::size_t colon = item.find(':');
  if (colon == std::string_view::npos) {
    const std::int64_t index = parse_index(item);
    if (provably_at_most(length, index < 0 ? -index - 1 : index, graph.ranges)) {
      throw Error(fmt::format("the index {} is outside an axis of size {}", index, to_string(length)));
    }
    const ValueId indices =
        graph.add_constant({}, ir::Tensor::of_integers(ir::ElementType::i64, {}, std::span(&index, 1)));
    return graph.add(ir::Operation("gather", {{"axis", axis_attribute}}), {value, indices});
  }
  if (item.find(':', colon + 1) != std::string_view::npos) throw Error("a range cannot have a step");
  const Size start = range_bound(item.substr(0, colon), 0, length, graph.ranges);
  const Size stop =
      simplify(maximum(start, range_bound(item.substr(colon + 1), length, length, graph.ranges)), graph.ranges);
  if (start == 0 && stop == length) return value;
  return graph.add(ir::Operation("slice", {{"axis", axis_attribute}, {"start", start}, {"stop", stop}}), {value});
}

ValueId take_subscript(ir::Graph& graph, ValueId value, std::string_view subscript) {
  if (!graph[value].type.is_modelled()) throw Error("the output's rank or element type is unknown");
  std::vector<std::string_view> items = split(subscript, ',');
  std::ranges::transform(items, items.begin(), trimmed);
  const std::size_t rank = graph[value].type.rank();
  if (auto dots = std::ranges::find(items, "..."); dots != items.end()) {
    dots = items.erase(dots);
    items.insert(dots, rank - std::min(rank, items.size()), ":");
  }
  if (items.size() > rank)
    throw Error(fmt::format("{} indices are too many for {}", items.size(), to_string(graph[value].type)));
  for (std::size_t axis = items.size(); axis-- > 0;) value = take_part(graph, value, axis, items[axis]);
  return value;
}

struct Selection {
  std::string name;
  /// With its brackets; empty for the whole output.
  std::string subscript;
};

bool is_output(const ir::Graph& graph, const std::string& name) {
  return std::ranges::count(graph.outputs(), name, &ir::Output::name) > 0;
}

Selection parse_selection(const ir::Graph& graph, const std::string& text) {
  const std::size_t bracket = text.ends_with(']') && !is_output(graph, text) ? text.rfind('[') : std::string::npos;
  if (bracket == std::string::npos) return {text, {}};
  return {std::string(trimmed(std::string_view(text).substr(0, bracket))), text.substr(bracket)};
}

bool matches(const std::string& glob, const std::string& name) {
  std::string pattern;
  for (const char c : glob) pattern += c == '[' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

[[noreturn]] void refuse_output(const ir::Graph& graph, const std::string& name) {
  std::vector<std::string> known;
  for (const ir::Output& output : graph.outputs()) known.push_back(output.name);
  throw Error(fmt::format("there is no output {}{}", quote(name), suggestion(name, known)));
}

[[noreturn]] void refuse_twice(const std::string& name) {
  throw Error(fmt::format("the output {} is selected twice", quote(name)));
}

ir::Output select_output(ir::Graph& graph, const std::string& selection) {
  const Selection parsed = parse_selection(graph, selection);
  const std::string& name = parsed.name;
  const auto found = std::ranges::find(graph.outputs(), name, &ir::Output::name);
  if (found == graph.outputs().end()) refuse_output(graph, name);
  if (parsed.subscript.empty()) return *found;
  const ValueId whole = found->value;
  return at_place(quote(selection), [&]() -> ir::Output {
    const ValueId part =
        take_subscript(graph, whole, std::string_view(parsed.subscript).substr(1, parsed.subscript.size() - 2));
    if (part != whole && graph[whole].name == name && graph[whole].kind != ir::ValueKind::result) {
      throw Error("the output is an input or a constant of the same name");
    }
    return {name, part};
  });
}

}  // namespace

ir::Graph bind_inputs(const ir::Graph& graph, const Bindings& bindings, const ir::SizeValues& sizes) {
  eval::Bindings given;
  for (const auto& [name, tensor] : bindings) given.emplace(input_named(graph, name), tensor);
  ir::Substitution pinned(sizes.begin(), sizes.end());
  for (const auto& [name, size] : eval::infer_sizes(graph, given)) pinned.emplace(name, size);

  ir::Graph bound;
  bound.ranges = graph.ranges;
  std::erase_if(bound.ranges.declared, [&](const auto& entry) { return pinned.contains(entry.first); });
  std::vector<ValueId> copies(graph.value_count());
  for (const ValueId id : graph.inputs()) {
    const ir::Value& input = graph[id];
    const auto tensor = given.find(id);
    copies[id.index()] =
        tensor != given.end()
            ? bound.add_constant(input.name, tensor->second)
            : bound.add_input(input.name, {input.type.element, substitute(input.type.shape, pinned)}, input.kind);
  }
  const auto copy_of = [&](ValueId id) {
    if (!copies[id.index()].valid()) copies[id.index()] = bound.add_constant(graph[id].name, *graph[id].data);
    return copies[id.index()];
  };
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node& node = graph[id];
    std::vector<ValueId> operands;
    for (const ValueId operand : node.operands) operands.push_back(copy_of(operand));
    const ir::Operation operation =
        map_sizes(node.operation, [&](const Size& size) { return substitute(size, pinned); });
    copies[node.results.front().index()] = bound.add(operation, std::move(operands), graph[node.results.front()].name);
  }
  for (const ir::Output& output : graph.outputs()) bound.add_output(output.name, copy_of(output.value));
  return bound;
}

void mark_params(ir::Graph& graph, std::span<const std::string> names) {
  for (const std::string& name : names) graph.edit(input_named(graph, name)).kind = ir::ValueKind::param;
}

void keep_nodes(ir::Graph& graph, std::span<const std::string> names, Missing missing) {
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool found = false;
    for (std::size_t index = 0; index < graph.node_count(); ++index) {
      ir::Node& node = graph.edit(ir::NodeId(index));
      const std::size_t first = known.size();
      known.push_back(node.name);
      for (const ValueId result : node.results) known.push_back(graph[result].name);
      if (name.empty() || std::ranges::count(std::span(known).subspan(first), name) == 0) continue;
      node.kept = found = true;
    }
    std::erase(known, "");
    if (!found && missing == Missing::refused)
      throw Error(fmt::format("there is no node {}{}", quote(name), suggestion(name, known)));
  }
}

std::vector<std::string> expand_globs(const ir::Graph& graph, std::span<const std::string> selections) {
  struct Choice {
    std::size_t position;
    int weight = 0;
  };
  constexpr int whole_by_glob = 1;
  std::vector<std::string> expanded;
  std::map<std::string, Choice> chosen;
  for (const std::string& text : selections) {
    const auto [glob, subscript] = parse_selection(graph, text);
    const bool is_name = is_output(graph, glob);
    const int weight = whole_by_glob + (is_name ? 2 : subscript.empty() ? 0 : 1);
    std::set<std::string> matched;
    for (const ir::Output& output : graph.outputs()) {
      if (!(is_name ? output.name == glob : matches(glob, output.name)) || !matched.insert(output.name).second)
        continue;
      Choice& choice = chosen.try_emplace(output.name, Choice{expanded.size()}).first->second;
      expanded.resize(chosen.size());
      if (weight == choice.weight && weight != whole_by_glob) refuse_twice(output.name);
      if (weight > choice.weight) expanded[choice.position] = output.name + subscript;
      choice.weight = std::max(choice.weight, weight);
    }
    if (matched.empty()) refuse_output(graph, glob);
  }
  return expanded;
}

void select_outputs(ir::Graph& graph, std::span<const std::string> selections) {
  std::vector<ir::Output> outputs;
  for (const std::string& selection : selections) {
    ir::Output output = select_output(graph, selection);
    if (std::ranges::count(outputs, output.name, &ir::Output::name) != 0) refuse_twice(output.name);
    outputs.push_back(std::move(output));
  }
  graph.set_outputs(std::move(outputs));
}

}  // namespace tautomer::optimize
