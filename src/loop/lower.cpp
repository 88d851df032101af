#include "tautomer/loop/lower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "names.hpp"
#include "tautomer/eval/error_bound.hpp"
#include "tautomer/eval/interpreter.hpp"
#include "tautomer/ir/index_map.hpp"
#include "tautomer/ir/lower.hpp"

namespace tautomer::loop {
namespace {

namespace primitive = ir::primitive;
using ir::ElementType;
using ir::Function;
using ir::StepId;
using Indices = std::vector<Index>;

/// Movements are stored once they would take more nodes than this to spell out.
constexpr std::size_t largest_view = 48;

/// `name` with `_` for what no identifier has, or `fallback` if that is not enough.
std::string identifier_or(std::string name, const std::string& fallback) {
  std::ranges::replace_if(name, [](char c) { return c < 0 || std::isalnum(c) == 0; }, '_');
  const bool is_plain = !name.empty() && name.size() <= 40 && (name[0] < '0' || name[0] > '9');
  const bool is_taken = is_variable_name(name) || name == "min" || name == "max" || name == "root";
  return is_plain && !is_taken ? name : fallback;
}

Indices accessed(const ir::Access& access, const Indices& loops) {
  Indices indices;
  for (const ir::AffineIndex& affine : access.indices) {
    Index& index = indices.emplace_back(affine.offset);
    for (const auto& [loop, stride] : affine.terms) index = index + loops[loop] * stride;
  }
  return indices;
}

/// The part whose range of `index` it lies in, by a balanced tree of choices.
Value part_at(const Index& index, std::span<const Size> starts, std::span<const Value> parts) {
  const std::size_t half = parts.size() / 2;
  if (half == 0) return parts[0];
  return choice({index, starts[half]}, part_at(index, starts.first(half), parts.first(half)),
                part_at(index, starts.subspan(half), parts.subspan(half)));
}

class Lowering {
 public:
  Lowering(const ir::Graph& graph, std::span<const ir::Output> outputs) : graph_(graph), outputs_(outputs) {
    std::vector<ir::ValueId> roots;
    for (const ir::Output& output : outputs) roots.push_back(output.value);
    ir::Lowered lowered = ir::lower(graph, roots);
    result_.operands = std::move(lowered.operands);
    results_ = std::move(lowered.results);
    steps_ = rename_sizes(std::move(lowered.program));
    stored_.resize(steps_.size());
  }

  Lowered run() {
    for (std::size_t step = 0; step < result_.operands.size(); ++step)
      stored_[step] =
          declare(identifier_or(graph_[result_.operands[step]].name, "input"), steps_[step].type, Role::input);
    std::vector<std::string> outputs;
    for (std::size_t at = 0; at < results_.size(); ++at)
      outputs.push_back(declare(identifier_or(outputs_[at].name, "output"), step(results_[at]).type, Role::output));

    const std::vector<bool> needed = eval::needed_steps(steps_, results_);
    const std::vector<bool> has_block = steps_with_blocks();
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      if (needed[at] || at < result_.operands.size()) require_defined(steps_[at]);
      if (!needed[at] || !has_block[at]) continue;
      const ir::Type& type = steps_[at].type;
      const auto result = static_cast<std::size_t>(std::ranges::find(results_, StepId(at)) - results_.begin());
      const std::string name = result < results_.size() && !is_half(type.element)
                                   ? std::exchange(outputs[result], {})
                                   : declare(stem_of(steps_[at]), {working_type(type.element), type.shape});
      compute(StepId(at), name);
      stored_[at] = name;
    }
    for (std::size_t at = 0; at < results_.size(); ++at) {
      if (outputs[at].empty()) continue;
      add_block(outputs[at], step(results_[at]).type.shape, {}, {},
                [&](const Indices& loops) { return element(results_[at], loops); });
    }
    return std::move(result_);
  }

 private:
  const ir::Step& step(StepId id) const { return steps_[id.index()]; }
  Program& program() { return result_.program; }

  ir::Program rename_sizes(ir::Program steps) {
    for (const ir::Step& one : steps) {
      for (const Size& size : one.type.shape) collect_names(size, result_.sizes);
      if (const auto* sizes = std::get_if<primitive::Sizes>(&one.primitive)) {
        for (const Size& size : sizes->values) collect_names(size, result_.sizes);
      }
      if (const auto* slice = std::get_if<primitive::Slice>(&one.primitive)) collect_names(slice->start, result_.sizes);
    }
    ir::Substitution renaming;
    for (const std::string& name : result_.sizes) {
      std::string own = identifier_or(name, "size");
      while (std::ranges::count(program().sizes, own) != 0) own += std::to_string(program().sizes.size());
      const Size size = renaming[name] = Size::named(program().sizes.emplace_back(own));
      const ir::Range range = graph_.ranges.of(name);
      require(size - range.low);
      if (range.high) require(*range.high - size);
    }
    return substitute(std::move(steps), renaming);
  }

  void require(const Size& size) {
    if (!is_nonnegative(size) && std::ranges::count(program().requirements, size) == 0)
      program().requirements.push_back(size);
  }

  void require_defined(const ir::Step& one) {
    for (const Size& size : one.type.shape) require(size);
    if (const auto* slice = std::get_if<primitive::Slice>(&one.primitive)) {
      require(slice->start);
      require(step(one.inputs[0]).type.shape[slice->axis] - slice->start - one.type.shape[slice->axis]);
    }
    if (const std::optional<Size> slack = ir::window_slack(steps_, one)) require(*slack);
  }

  std::vector<bool> steps_with_blocks() const {
    std::vector<bool> has_block(steps_.size());
    std::vector<std::size_t> view_sizes(steps_.size(), 1);
    std::vector<bool> has_choice(steps_.size());
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      const ir::Step& one = steps_[at];
      if (one.is_one_of<primitive::Windows>() && has_choice[one.inputs[0].index()]) {
        has_block[one.inputs[0].index()] = true;
        has_choice[one.inputs[0].index()] = false;
      }
      for (const StepId input : one.inputs) {
        view_sizes[at] += has_block[input.index()] ? 1 : view_sizes[input.index()];
        has_choice[at] = has_choice[at] || has_choice[input.index()] || one.is_one_of<primitive::Concat>();
      }
      // A reshape spells its index once for a quotient, and again for a remainder.
      if (one.is_one_of<primitive::Reshape>()) view_sizes[at] *= 2;
      has_block[at] = one.is_one_of<primitive::Map, primitive::Cast, primitive::Reduce, primitive::Contract,
                                    primitive::Scatter>() ||
                      view_sizes[at] > largest_view;
      has_choice[at] = has_choice[at] && !has_block[at];
    }
    return has_block;
  }

  static std::string stem_of(const ir::Step& one) {
    if (const auto* map = std::get_if<primitive::Map>(&one.primitive))
      return std::string(name_in(function_names, map->function));
    if (const auto* reduce = std::get_if<primitive::Reduce>(&one.primitive))
      return std::string(name_in(fold_names, reduce->fold));
    return one.is_one_of<primitive::Contract>() ? "product" : one.is_one_of<primitive::Cast>() ? "cast" : "moved";
  }

  std::string declare(const std::string& stem, ir::Type type, Role role = Role::temporary) {
    return program().buffers.emplace_back(Buffer{program().new_buffer_name(stem), std::move(type), role}).name;
  }

  /// `value_at` gets the counters of the loops, of which those of extent 1 are 0.
  void add_block(const std::string& name, const ir::Shape& shape, const ir::Shape& folded, std::optional<ir::Fold> fold,
                 const std::function<Value(const Indices&)>& value_at) {
    Block block{.name = name, .fold = folded.empty() ? std::nullopt : fold};
    Indices loops;
    for (const ir::Shape* extents : {&shape, &folded}) {
      for (const Size& extent : *extents) {
        block.axes.push_back({fmt::format("v{}", loops.size()), extent, extents == &folded});
        loops.push_back(extent == 1 ? Index() : block.axes.back().variable());
      }
    }
    block.set_value(value_at(loops));
    Statement nest = nest_for(std::move(block), program());
    program().nests.push_back(std::move(nest));
  }

  void compute(StepId id, const std::string& name) {
    const ir::Step& one = step(id);
    const ir::IndexMap map = ir::index_map(steps_, one);
    if (one.is_one_of<primitive::Contract>()) return contract(one, map, name);
    if (const auto* scatter = std::get_if<primitive::Scatter>(&one.primitive))
      return update_rows(one, scatter->fold, map, name);
    const auto* reduce = std::get_if<primitive::Reduce>(&one.primitive);
    add_block(name, one.type.shape, map.folded, reduce != nullptr ? std::optional(reduce->fold) : std::nullopt,
              [&](const Indices& loops) {
                if (!one.is_one_of<primitive::Map, primitive::Cast, primitive::Reduce>()) return element(id, loops);
                std::vector<Value> operands;
                for (std::size_t input = 0; input < one.inputs.size(); ++input)
                  operands.push_back(operand(one, map, input, loops));
                if (const auto* function = std::get_if<primitive::Map>(&one.primitive))
                  return call(function->function, operands);
                if (reduce != nullptr) return operands[0];
                const ElementType from = step(one.inputs[0]).type.element;
                return cast(is_half(from) ? cast(operands[0], from) : operands[0], one.type.element);
              });
  }

  Value operand(const ir::Step& one, const ir::IndexMap& map, std::size_t input, const Indices& loops) {
    return element(one.inputs[input], accessed(map.inputs[input], loops));
  }

  /// From left to right, with a block for each partial product.
  void contract(const ir::Step& one, const ir::IndexMap& map, const std::string& name) {
    ir::Shape extents = one.type.shape;
    extents.insert(extents.end(), map.folded.begin(), map.folded.end());
    ir::Labels result(one.type.rank());
    std::iota(result.begin(), result.end(), 0);
    std::vector<ir::Labels> inputs;
    for (const ir::Access& access : map.inputs) {
      inputs.emplace_back();
      for (const ir::AffineIndex& index : access.indices) {
        if (index.loop()) inputs.back().push_back(*index.loop());
      }
    }
    std::vector<ir::PartialProduct> products = ir::left_to_right(inputs, result);
    products.back().kept = result;
    const std::size_t first = std::min<std::size_t>(inputs.size() - 1, 1);
    if (first == 1)
      products[1].summed.insert(products[1].summed.end(), products[0].summed.begin(), products[0].summed.end());
    const ElementType type = working_type(one.type.element);
    const auto picked = [](const auto& all, const ir::Labels& labels) {
      std::remove_cvref_t<decltype(all)> some;
      for (const std::size_t label : labels) some.push_back(all[label]);
      return some;
    };
    std::string partial;
    for (std::size_t input = first; input < inputs.size(); ++input) {
      const ir::PartialProduct& product = products[input];
      const std::string own =
          input + 1 == inputs.size() ? name : declare("product", {type, picked(extents, product.kept)});
      add_block(own, picked(extents, product.kept), picked(extents, product.summed), ir::Fold::sum,
                [&](const Indices& counters) {
                  Indices loops(extents.size());
                  auto counter = counters.begin();
                  for (const ir::Labels* labels : {&product.kept, &product.summed}) {
                    for (const std::size_t label : *labels) loops[label] = *counter++;
                  }
                  if (input == 0) return operand(one, map, 0, loops);
                  Value left = input == 1 ? operand(one, map, 0, loops)
                                          : load(partial, type, picked(loops, products[input - 1].kept));
                  return call(Function::mul, {std::move(left), operand(one, map, input, loops)});
                });
      partial = own;
    }
  }

  /// Each row folds the updates that list it, or finds the last of them.
  void update_rows(const ir::Step& one, std::optional<ir::Fold> fold, const ir::IndexMap& map,
                   const std::string& name) {
    const ir::Shape& shape = one.type.shape;
    const ElementType type = fold ? working_type(one.type.element) : ElementType::i64;
    const ir::Shape kept = fold ? shape : ir::Shape{shape[0]};
    const std::string found = declare("updates", {type, kept});
    add_block(found, kept, map.folded, fold.value_or(ir::Fold::max), [&](const Indices& loops) {
      const Index row = new_lookup(shape[0]);
      const Value listed = lookup(row, element(one.inputs[1], {loops.back()}), position(row));
      return call(Function::select, {call(Function::equal, {listed, position(loops[0])}),
                                     fold ? operand(one, map, 2, loops) : position(loops.back()),
                                     identity_of(fold.value_or(ir::Fold::max), type)});
    });
    add_block(name, shape, {}, {}, [&](Indices loops) {
      Value old = element(one.inputs[0], loops);
      if (fold) return call(eval::function_of(*fold), {old, load(found, type, loops)});
      const Value last = load(found, type, {loops[0]});
      loops[0] = new_lookup(map.folded[0]);
      const Value update =
          lookup(loops[0], call(Function::maximum, {last, number(0, type)}), element(one.inputs[2], loops));
      return choice({0, map.folded[0]},
                    call(Function::select, {call(Function::less, {last, number(0, type)}), old, update}), old);
    });
  }

  Index new_lookup(const Size& extent) { return Index::variable(fmt::format("k{}", lookups_++), extent); }

  /// An element of a step: a load if it is stored, and else what it moves.
  Value element(StepId id, const Indices& indices) {
    const ir::Step& one = step(id);
    const ElementType type = one.type.element;
    if (const std::string& buffer = stored_[id.index()]; !buffer.empty())
      return load(buffer, one.is_one_of<primitive::Operand>() ? type : working_type(type), indices);
    const auto of_type = [&](const Value& whole) {
      return type == ElementType::i64 ? whole : cast(whole, working_type(type));
    };
    if (const auto* constant = std::get_if<primitive::Number>(&one.primitive))
      return number(constant->value, working_type(type));
    if (one.is_one_of<primitive::Positions>()) return position(indices[0]);
    std::vector<Size> starts;
    std::vector<Value> parts;
    if (const auto* sizes = std::get_if<primitive::Sizes>(&one.primitive)) {
      for (const Size& size : sizes->values) {
        starts.emplace_back(std::ssize(parts));
        parts.push_back(of_type(position(size)));
      }
      return parts.empty() ? number(0, working_type(type)) : part_at(flatten(indices, one.type.shape), starts, parts);
    }
    const ir::IndexMap map = ir::index_map(steps_, one);
    const ir::Access& access = map.inputs[0];
    const ir::Shape& source = step(one.inputs[0]).type.shape;
    if (access.kind == ir::Access::Kind::row_major)
      return element(one.inputs[0], reshaped(indices, one.type.shape, source));
    if (access.kind == ir::Access::Kind::indirect) {
      Indices from = accessed(access, indices);
      from[access.axis] = new_lookup(source[access.axis]);
      return lookup(from[access.axis], operand(one, map, 1, indices), element(one.inputs[0], from));
    }
    if (access.kind != ir::Access::Kind::partial) return operand(one, map, 0, indices);
    for (std::size_t input = 0; input < one.inputs.size(); ++input) {
      starts.push_back(-map.inputs[input].indices[access.axis].offset);
      parts.push_back(operand(one, map, input, indices));
    }
    return part_at(indices[access.axis], starts, parts);
  }

  /// Axes that keep their size at either end keep their index, which need not be known to be in range.
  static Indices reshaped(std::span<const Index> indices, std::span<const Size> shape, std::span<const Size> source) {
    std::size_t front = 0;
    std::size_t back = 0;
    const std::size_t rank = std::min(shape.size(), source.size());
    while (front < rank && shape[front] == source[front]) ++front;
    while (front + back < rank && shape[shape.size() - 1 - back] == source[source.size() - 1 - back]) ++back;
    const auto middle = [&](auto all) { return all.subspan(front, all.size() - front - back); };
    Indices result = unflatten(flatten(middle(indices), middle(shape)), middle(source));
    result.insert(result.begin(), indices.begin(), indices.begin() + static_cast<std::ptrdiff_t>(front));
    result.insert(result.end(), indices.end() - static_cast<std::ptrdiff_t>(back), indices.end());
    return result;
  }

  const ir::Graph& graph_;
  std::span<const ir::Output> outputs_;
  ir::Program steps_;
  std::vector<StepId> results_;
  /// By step: its buffer, once it has one.
  std::vector<std::string> stored_;
  std::size_t lookups_ = 0;
  Lowered result_;
};

}  // namespace

Lowered lower(const ir::Graph& graph, std::span<const ir::Output> outputs) { return Lowering(graph, outputs).run(); }

}  // namespace tautomer::loop
