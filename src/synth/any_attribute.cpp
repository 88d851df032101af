// Names for the numbers in attributes. Equal numbers in the same place of an attribute or a shape form a *column*, and
// an identity seldom holds unless a whole column changes, or two together.

#include <algorithm>
#include <map>
#include <tuple>

#include "generalize.hpp"
#include "grammar.hpp"
#include "tautomer/ir/attribute_variables.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;
using ir::Size;

/// The place is an attribute's name, with that of its operator if it pads every axis; or empty for a shape.
struct Column {
  std::string place;
  std::size_t position = 0;
  std::int64_t number = 0;
  std::int64_t least = 1;
  /// The columns of different operators are first tried as one.
  std::string op;

  friend auto operator<=>(const Column&, const Column&) = default;
};

/// Replaces each size of a tensor, a target shape or a window by `change(column, size)`. For a size that is no number,
/// the column has its constant part.
template <class Change>
Identity with_columns(Identity identity, const Change& change) {
  const auto change_list = [&](const std::string& place, std::int64_t least, ir::Attribute list,
                               const std::string& op = {}) {
    std::size_t position = 0;
    return ir::map_sizes(std::move(list), [&](const Size& size) {
      return change(Column{place, position++, size.constant_part(), least, op}, size);
    });
  };
  for (ir::Declaration& variable : identity.shapes) {
    if (variable.is_tensor()) variable.shape = std::get<ir::Shape>(change_list("", 1, variable.shape));
  }
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) {
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      const bool pads = spec.kind == AttributeKind::padding;
      if (!pads && spec.kind != AttributeKind::lengths && spec.kind != AttributeKind::count &&
          spec.kind != AttributeKind::shape)
        continue;
      const std::string place = spec.kind == AttributeKind::shape ? ""
                                : pads && spec.required           ? operation.name()
                                                                  : spec.name;
      operation = operation.with(spec.name, change_list(place, pads ? 0 : 1, operation.attribute(spec.name),
                                                        place.empty() ? "" : operation.name()));
    }
  });
  return identity;
}

std::vector<Column> columns_of(const Identity& identity) {
  std::vector<Column> columns;
  with_columns(identity, [&](const Column& column, const Size& size) {
    if (size.is_constant() && std::ranges::count(columns, column) == 0) columns.push_back(column);
    return size;
  });
  return columns;
}

/// Takes `wider` if it is proved, with `name` declared from `least`.
bool take(Identity& identity, Identity wider, const std::string& name, std::int64_t least) {
  if (least == 0) wider.shapes.push_back({name, {Size::named(name)}, ir::Declaration::Kind::offset});
  wider = with_declared_sizes(std::move(wider));
  if (!is_proved(wider)) return false;
  identity = std::move(wider);
  return true;
}

/// Lets the numbers that `is_chosen` picks grow together, from as low as they can go.
template <class IsChosen>
bool let_grow(Identity& identity, std::int64_t least, std::int64_t drop, const IsChosen& is_chosen) {
  const std::string name = fresh_name(identity);
  const auto grown = [&](const Column& column, const Size& size) {
    return is_chosen(column, size) ? size - drop + Size::named(name) - least : size;
  };
  return take(identity, with_columns(identity, grown), name, least);
}

/// All uses of one number, as where there are as many groups as channels.
void name_numbers(Identity& identity) {
  for (const Column& one : columns_of(identity)) {
    if (one.place.empty() || one.number < 2 || std::ranges::count(columns_of(identity), one) == 0) continue;
    const auto has_number = [&](const Column& column, const Size& size) {
      return size == one.number && column.least == 1;
    };
    const bool is_count = std::ranges::count(columns_of(identity), one.place, &Column::place) == 1;
    if (is_count) let_grow(identity, 1, one.number - 1, has_number);
  }
}

/// Both ends of a padded axis are columns of their own, and so are the pads of two windows that differ by them.
void name_columns(Identity& identity) {
  const auto is_in = [](const Column& one) {
    return [one](Column column, const Size& size) {
      column.op = one.op;
      return size.is_constant() && column == one;
    };
  };
  const auto is_left = [&](const Column& one) { return std::ranges::count(columns_of(identity), one) != 0; };
  for (const Column& one : columns_of(identity)) {
    if (!is_left(one) || let_grow(identity, one.least, one.number - one.least, is_in(one))) continue;
    const auto is_shared = [&](const Column& other) { return other != one && is_in(one)(other, 0); };
    if (std::ranges::none_of(columns_of(identity), is_shared)) continue;
    let_grow(identity, one.least, one.number - one.least,
             [&](const Column& column, const Size& size) { return size.is_constant() && column == one; });
  }
  for (const Column& one : columns_of(identity)) {
    for (const Column& other : columns_of(identity)) {
      const std::int64_t drop = std::min(one.number - one.least, other.number - other.least);
      if (one.place >= other.place || one.least != other.least || drop == 0 || !is_left(one)) continue;
      let_grow(identity, one.least, drop, [&](const Column& column, const Size& size) {
        return is_in(one)(column, size) || is_in(other)(column, size);
      });
    }
  }
  for (const Column& one : columns_of(identity)) {
    if (one.place.empty() || one.number != one.least || !is_left(one)) continue;
    let_grow(identity, one.least, 0, [&](const Column& column, const Size&) {
      return column.place == one.place && column.position == one.position;
    });
  }
}

/// Multiplies a count of 1, and some of the variables' first two axes, by a number of groups.
void name_groups(Identity& identity) {
  constexpr std::size_t most_axes = 8;
  std::vector<std::pair<std::size_t, std::size_t>> axes;
  for (std::size_t i = 0; i < identity.shapes.size(); ++i) {
    if (identity.shapes[i].shape.size() > 2 && axes.size() < most_axes) axes.insert(axes.end(), {{i, 0}, {i, 1}});
  }
  const std::string name = fresh_name(identity);
  Identity grouped = identity;
  rewrite::for_each_operation(grouped, [&](ir::Operation& operation) {
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      if (spec.kind == AttributeKind::count && operation.size(spec.name) == 1)
        operation = operation.with(spec.name, Size::named(name));
    }
  });
  for (unsigned subset = 1; grouped != identity && subset < 1U << axes.size(); ++subset) {
    Identity wider = grouped;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if ((subset >> i & 1U) != 0) wider.shapes[axes[i].first].shape[axes[i].second] *= Size::named(name);
    }
    if (take(identity, std::move(wider), name, 1)) return;
  }
}

/// All uses of a number in real attributes, and with them those as a scalar.
void name_reals(Identity& identity) {
  std::vector<double> numbers;
  rewrite::for_each_operation(identity, [&](const ir::Operation& operation) {
    for (const ir::Attribute& attribute : operation.attributes()) {
      const double* number = std::get_if<double>(&attribute);
      if (number != nullptr && std::ranges::count(numbers, *number) == 0) numbers.push_back(*number);
    }
  });
  for (const double number : numbers) {
    const std::string name = fresh_name(identity);
    Identity wider = identity;
    wider.shapes.insert(std::ranges::find_if_not(wider.shapes, &ir::Declaration::is_tensor), {name});
    for (ir::Term* side : {&wider.lhs, &wider.rhs})
      std::ranges::replace(side->nodes, ir::Term::Node(number), ir::Term::Node(ir::Term::Variable{name}));
    rewrite::for_each_operation(wider, [&](ir::Operation& operation) {
      for (const ir::AttributeSpec& spec : operation.op().attributes) {
        if (operation.attribute(spec.name) == ir::Attribute(number))
          operation = operation.with(spec.name, Size::named(name));
      }
    });
    if (take(identity, wider, name, 1)) continue;
    wider.given.push_back({name, ir::ValueCondition::Relation::greater, 0.0});
    take(identity, std::move(wider), name, 1);
  }
}

}  // namespace

Identity for_any_attribute(Identity identity) {
  name_reals(identity);
  if (std::ranges::all_of(columns_of(identity), &std::string::empty, &Column::place)) return identity;
  name_numbers(identity);
  name_groups(identity);
  name_columns(identity);
  return identity;
}

Identity for_any_offset(Identity identity) {
  std::vector<std::string> names;
  rewrite::for_each_operation(identity, [&](const ir::Operation& operation) {
    if (std::ranges::count(operation.op().attributes, AttributeKind::start, &ir::AttributeSpec::kind) == 0) return;
    for (const Size& size : sizes_in(operation)) collect_names(size, names);
  });
  if (names.empty()) return identity;
  // What lies beyond a slice is named by the operand alone.
  for (const ir::Declaration& variable : identity.shapes) {
    for (const Size& size : variable.shape) {
      if (size.monomials().size() > 1) collect_names(size, names);
    }
  }
  for (const std::string& name : names) {
    const auto is_it = [&](const ir::Declaration& one) {
      return one.kind == ir::Declaration::Kind::offset && one.name == name;
    };
    if (std::ranges::none_of(identity.shapes, is_it) && std::ranges::count(starred_names(identity.shapes), name) == 0)
      take(identity, identity, name, 0);
  }
  return identity;
}

}  // namespace tautomer::synth
