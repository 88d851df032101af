// A *bystander* is an axis that an identity only carries along. Any number of axes can take its place, and an
// attribute then names an axis by the ranks of the stars before it.

#include <algorithm>

#include "generalize.hpp"
#include "samples.hpp"
#include "tautomer/ir/attribute_variables.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;
using ir::Shape;
using ir::Size;

/// Each star doubles the proof, and multiplies the ways to match.
constexpr std::size_t most_stars = 3;

bool is_axis(AttributeKind kind) {
  return kind == AttributeKind::axis || kind == AttributeKind::new_axis || kind == AttributeKind::axes;
}

/// Without stars, in canonical operations. A star becomes one axis with its name.
Identity with_plain_axes(const Identity& identity) {
  const rewrite::Instance instance = instance_at(identity, 1);
  Identity plain = identity;
  for (std::size_t i = 0; i < plain.shapes.size(); ++i)
    plain.shapes[i].shape = instance.graph[instance.graph.inputs()[i]].type.shape;
  for (const auto& [side, root] : {std::pair(&plain.lhs, instance.lhs()), std::pair(&plain.rhs, instance.rhs())}) {
    const std::vector<ir::ValueId> values = rewrite::values_of(*side, instance.graph, root);
    for (std::size_t node = 0; node < values.size(); ++node) {
      auto* call = std::get_if<ir::Term::Call>(&side->nodes[node]);
      if (call != nullptr) call->operation = instance.graph[instance.graph[values[node]].producer].operation;
    }
  }
  rename_sizes(plain, {{"B.0", star_product()}});
  return plain;
}

/// Calls `change` on each operation, with the shape that its first operand had before.
template <class Change>
Identity with_operations(const Identity& plain, const Change& change) {
  const rewrite::Instance instance = instance_at(plain, 0);
  Identity changed = plain;
  for (const auto& [side, root] : {std::pair(&changed.lhs, instance.lhs()), std::pair(&changed.rhs, instance.rhs())}) {
    const std::vector<ir::ValueId> values = rewrite::values_of(*side, instance.graph, root);
    for (ir::Term::Node& node : side->nodes) {
      if (auto* call = std::get_if<ir::Term::Call>(&node))
        change(call->operation, instance.graph[values[call->operands.front()]].type.shape);
    }
  }
  return changed;
}

/// Turns bystanders into stars of the same name, and leaves out those that a neighbour's star covers.
class Starring {
 public:
  Shape stars;
  Shape covered;

  bool has(const Size& axis) const { return std::ranges::count(stars, axis) + std::ranges::count(covered, axis) != 0; }

  /// Empty if an attribute names a bystander.
  std::optional<Identity> of(const Identity& plain) const {
    bool fits = true;
    Identity starred = with_operations(
        plain, [&](ir::Operation& operation, const Shape& operand) { fits &= convert(operation, operand); });
    std::erase_if(starred.shapes, [&](const ir::Declaration& one) { return one.kind == ir::Declaration::Kind::size; });
    for (ir::Declaration& variable : starred.shapes) variable.shape = of(variable.shape);
    return fits ? std::optional(with_declared_sizes(std::move(starred))) : std::nullopt;
  }

 private:
  Size without_covered(const Size& size) const {
    return map_names(
        size, [&](const ir::Symbol& name) { return std::ranges::count(covered, Size(name)) != 0 ? 1 : Size(name); });
  }

  Shape of(const Shape& shape) const {
    Shape result;
    for (const Size& size : shape) {
      if (!has(size)) result.push_back(without_covered(size));
      if (std::ranges::count(stars, size) != 0) result.push_back(Size::named("*" + size.as_symbol()->name()));
    }
    return result;
  }

  /// Counted from the end if that takes no rank, and else from the front.
  Size place(const Shape& operand, std::size_t axis, bool is_new) const {
    const Shape before = of({operand.begin(), operand.begin() + static_cast<std::ptrdiff_t>(axis)});
    const Shape after = of({operand.begin() + static_cast<std::ptrdiff_t>(axis), operand.end()});
    if (std::ranges::none_of(after, [](const Size& size) { return ir::unstarred(size).has_value(); }))
      return -std::ssize(after) - (is_new ? 1 : 0);
    Size count;
    for (const Size& size : before) count += ir::unstarred(size) ? ir::rank_of(*ir::unstarred(size)) : 1;
    return count;
  }

  bool convert(ir::Operation& operation, const Shape& operand) const {
    const bool has_stars = std::ranges::any_of(operand, [&](const Size& size) { return has(size); });
    if (has_stars) operation = as_swap(operation);
    bool fits = true;
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      const ir::Attribute value = operation.attribute(spec.name);
      if (spec.kind == AttributeKind::shape) {
        operation = operation.with(spec.name, of(std::get<Shape>(value)));
      } else if (is_axis(spec.kind) && has_stars) {
        operation = operation.with(spec.name, ir::map_sizes(value, [&](const Size& number) {
                                     const auto axis = static_cast<std::size_t>(number.constant_part());
                                     fits &= spec.kind == AttributeKind::new_axis || !has(operand[axis]);
                                     return place(operand, axis, spec.kind == AttributeKind::new_axis);
                                   }));
      }
      fits &= !has_stars || spec.kind != AttributeKind::permutation;
    }
    operation = ir::map_sizes(operation, [&](const Size& size) { return without_covered(size); });
    return fits;
  }
};

/// The ways in which an operation can do the same to an operand that may have gained the axis `added`.
std::vector<ir::Operation> around_axis(const ir::Operation& original, const Shape& operand, const Size& added) {
  const std::int64_t at = std::ranges::find(operand, added) - operand.begin();
  const bool is_there = at < std::ssize(operand);
  std::vector variants{is_there ? as_swap(original) : original};
  for (const ir::AttributeSpec& spec : variants.front().op().attributes) {
    const ir::Operation operation = variants.front();
    if (is_axis(spec.kind) && is_there) {
      const auto shifted = [&](const Size& axis) { return axis + (axis.constant_part() >= at ? 1 : 0); };
      variants.front() = operation.with(spec.name, ir::map_sizes(operation.attribute(spec.name), shifted));
      if (spec.kind == AttributeKind::new_axis && operation.integer(spec.name) == at) variants.push_back(operation);
    }
    for (std::ptrdiff_t place = 0; spec.kind == AttributeKind::shape && place <= std::ssize(operation.sizes(spec.name));
         ++place) {
      Shape shape = operation.sizes(spec.name);
      shape.insert(shape.begin() + place, added);
      variants.push_back(operation.with(spec.name, std::move(shape)));
    }
  }
  return variants;
}

class AxisGeneralizer {
 public:
  explicit AxisGeneralizer(const Identity& identity) : plain_(with_plain_axes(identity)), best_(identity) {
    if (has_star(identity)) starring_.stars = {star_product()};
  }

  Identity run() {
    std::size_t rank = 0;
    for (const ir::Declaration& variable : ir::Declarations(plain_.shapes)) {
      rank = std::max(rank, variable.shape.size());
      for (const Size& axis : variable.shape) {
        if (axis.as_symbol() != nullptr && !starring_.has(axis) && variable.kind != ir::Declaration::Kind::offset)
          take(plain_, axis);
      }
    }
    for (std::size_t from_end = 0; from_end <= rank; ++from_end) rank += insert_bystander(from_end) ? 1 : 0;
    return best_;
  }

 private:
  /// Whether the two always come together, in this order.
  static bool are_neighbours(const Identity& plain, const Size& first, const Size& second) {
    const ir::Graph graph = instance_at(plain, 0).graph;
    const ir::Substitution merged{{first.as_symbol()->name(), first * second}, {second.as_symbol()->name(), 1}};
    for (std::size_t index = 0; index < graph.value_count(); ++index) {
      const Shape& shape = graph[ir::ValueId(index)].type.shape;
      if (index < plain.shapes.size() && !plain.shapes[index].is_tensor()) continue;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == first && axis + 1 < shape.size() && shape[axis + 1] == second) {
          ++axis;
        } else if (substitute(shape[axis], merged) != shape[axis]) {
          return false;
        }
      }
    }
    return true;
  }

  bool has_starred_neighbour(const Identity& plain, const Size& axis) const {
    const auto is_neighbour = [&](const Size& other) {
      return are_neighbours(plain, other, axis) || are_neighbours(plain, axis, other);
    };
    return std::ranges::any_of(starring_.stars, is_neighbour) || std::ranges::any_of(starring_.covered, is_neighbour);
  }

  /// Makes `axis` a bystander of `plain`, if that can be proved.
  bool take(const Identity& plain, const Size& axis) {
    Starring wider = starring_;
    (has_starred_neighbour(plain, axis) ? wider.covered : wider.stars).push_back(axis);
    std::optional<Identity> starred = wider.stars.size() <= most_stars ? wider.of(plain) : std::nullopt;
    if (!starred || !is_proved(*starred)) return false;
    starring_ = std::move(wider);
    best_ = std::move(*starred);
    plain_ = plain;
    return true;
  }

  /// Into as many variables as take one there. A new axis beside a bystander would add nothing.
  bool insert_bystander(std::size_t from_end) {
    const auto tensors = static_cast<std::size_t>(std::ranges::count_if(plain_.shapes, &ir::Declaration::is_tensor));

    const Size added = Size::named(fresh_name(plain_));
    const auto variants = [&](const ir::Operation& operation, const Shape& operand) {
      return around_axis(operation, operand, added);
    };
    const auto accept = [&](const Identity& longer) { return take(with_plain_axes(longer), added); };
    return starring_.stars.size() < most_stars &&
           std::ranges::any_of(
               subsets_of_data(plain_.shapes),
               [&](unsigned subset) {
                 Identity longer = plain_;
                 for (std::size_t index = 0; index < tensors; ++index) {
                   Shape& shape = longer.shapes[index].shape;
                   if ((subset >> index & 1U) == 0) continue;
                   if (shape.size() < from_end) return false;
                   const auto place = shape.insert(shape.end() - static_cast<std::ptrdiff_t>(from_end), added);
                   if ((place != shape.begin() && starring_.has(place[-1])) ||
                       (from_end != 0 && starring_.has(place[1])))
                     return false;
                 }
                 return fit_operations(std::move(longer), variants, accept).has_value();
               });
  }

  Identity plain_;
  Identity best_;
  Starring starring_;
};

/// The orders of the first `length` axes in the transpositions; empty if one mixes those with others.
std::vector<ir::Axes> leading_orders(const Identity& plain, std::size_t length) {
  std::vector<ir::Axes> orders;
  bool fits = true;
  rewrite::for_each_operation(plain, [&](const ir::Operation& operation) {
    if (!operation.is("transpose")) return;
    ir::Axes& order = orders.emplace_back(operation.axes("perm"));
    fits &= order.size() >= length;
    order.resize(length);
    fits &= std::ranges::max(order) < length && !std::ranges::is_sorted(order);
  });
  return fits ? orders : std::vector<ir::Axes>();
}

/// With a star for `block`, and `words` for the transpositions in turn.
Identity permuted_by(const Identity& plain, const Shape& block, std::span<const ir::PermutationWord> words) {
  auto word = words.begin();
  Identity general = with_operations(plain, [&](ir::Operation& operation, const Shape& operand) {
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      if (!is_axis(spec.kind) && spec.kind != AttributeKind::permutation) continue;
      const auto from_end = [&](const Size& axis) {
        return axis - std::ssize(operand) - (spec.kind == AttributeKind::new_axis ? 1 : 0);
      };
      ir::Attribute value = ir::map_sizes(operation.attribute(spec.name), from_end);
      if (spec.kind == AttributeKind::permutation) {
        auto& order = std::get<Shape>(value);
        *order.erase(order.begin(), order.begin() + std::ssize(block) - 1) = ir::permutation_entry(*word++);
      }
      operation = operation.with(spec.name, std::move(value));
    }
  });
  for (ir::Declaration& variable : general.shapes) {
    Shape& shape = variable.shape;
    if (shape.size() >= block.size() && std::ranges::equal(block, std::span(shape).first(block.size())))
      *shape.erase(shape.begin(), shape.begin() + std::ssize(block) - 1) = star();
  }
  for (const std::string name : {"p'", "q'"}) {
    const auto has_it = [&](const ir::PermutationWord& one) { return std::ranges::count(one, name) != 0; };
    if (std::ranges::any_of(words, has_it))
      general.shapes.push_back({name, {star()}, ir::Declaration::Kind::permutation});
  }
  return general;
}

/// Tries each way to spell `orders` in two permutations that gives this instance back.
std::optional<Identity> with_words(const Identity& plain, const Shape& block, std::span<const ir::Axes> orders) {
  const std::array<ir::PermutationWord, 3> spellings{{{"p'"}, {"q'"}, {"p'", "q'"}}};
  std::vector<std::size_t> choice(orders.size());
  const auto advance = [&](std::size_t& digit) { return (digit = (digit + 1) % spellings.size()) != 0; };
  do {
    std::array<std::optional<ir::Axes>, 3> values;
    std::vector<ir::PermutationWord> words;
    bool fits = true;
    for (std::size_t i = 0; i < orders.size(); ++i) {
      fits &= std::exchange(values[choice[i]], orders[i]).value_or(orders[i]) == orders[i];
      words.push_back(spellings[choice[i]]);
    }
    if (!fits || !values[0] || (values[2] && !values[1])) continue;
    if (Identity general = permuted_by(plain, block, words); is_proved(general)) return general;
  } while (std::ranges::any_of(choice, advance));
  return std::nullopt;
}

}  // namespace

Identity for_any_axis(const Identity& identity) { return AxisGeneralizer(identity).run(); }

std::optional<Identity> for_any_permutation(const Identity& identity) {
  constexpr std::size_t most_transpositions = 4;
  Identity plain = with_plain_axes(identity);
  rename_sizes(plain, {{star_product().as_symbol()->name(), Size::named("B'")}});
  Shape block = std::ranges::max(plain.shapes, {}, [](const ir::Declaration& one) { return one.shape.size(); }).shape;
  for (; block.size() > 1; block.pop_back()) {
    const auto is_own_name = [&](const Size& size) {
      return size.as_symbol() != nullptr && std::ranges::count(block, size) == 1;
    };
    const std::vector<ir::Axes> orders = leading_orders(plain, block.size());
    if (orders.empty() || orders.size() > most_transpositions || !std::ranges::all_of(block, is_own_name)) continue;
    if (std::optional<Identity> general = with_words(plain, block, orders)) return general;
  }
  return std::nullopt;
}

}  // namespace tautomer::synth
