#include "tautomer/ir/operator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cassert>

#include "ops/families.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/random.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::ir {
namespace {

using List = std::vector<Size>;

bool is_window_attribute(AttributeKind kind) {
  return kind == AttributeKind::count || kind == AttributeKind::lengths || kind == AttributeKind::padding;
}

/// Brings `value` into the form that `kind` is held in. Returns what was expected if it cannot, and else nothing.
std::string_view coerce(AttributeKind kind, Attribute& value) {
  const Size* size = std::get_if<Size>(&value);
  const List* list = std::get_if<List>(&value);
  const bool is_integer = size != nullptr && size->is_constant();
  const bool is_axis = size != nullptr && counts_axes(*size);
  const auto is_list_of = [&](const auto& test) { return list != nullptr && std::ranges::all_of(*list, test); };
  const auto is_part_of_order = [](const Size& part) { return counts_axes(part) || unstarred(part); };
  switch (kind) {
    case AttributeKind::flag: return is_integer && (*size == 0 || *size == 1) ? "" : "true or false";
    case AttributeKind::integer: return is_integer ? "" : "a whole number";
    case AttributeKind::axis:
    case AttributeKind::new_axis: return is_axis ? "" : "a whole number";
    case AttributeKind::count: return size != nullptr ? "" : "a whole number";
    case AttributeKind::start:
    case AttributeKind::stop: return size != nullptr ? "" : "a size";
    case AttributeKind::axes:
      if (is_axis) value = List{*size};
      return is_axis || is_list_of(counts_axes) ? "" : "an axis or a list of axes";
    case AttributeKind::integers: return is_list_of(&Size::is_constant) ? "" : "a list of whole numbers";
    case AttributeKind::permutation: return is_list_of(is_part_of_order) ? "" : "a list of whole numbers";
    case AttributeKind::lengths:
    case AttributeKind::padding: return list != nullptr ? "" : "a list of whole numbers";
    case AttributeKind::shape: return list != nullptr ? "" : "a list of sizes";
    case AttributeKind::real:
      if (is_integer) value = static_cast<double>(size->constant_part());
      return std::holds_alternative<double>(value) || real_variable(value) != nullptr ? "" : "a number";
    case AttributeKind::text: break;
  }
  return std::holds_alternative<std::string>(value) ? "" : "a text in double quotes";
}

bool has_names(const Attribute& attribute) { return !std::ranges::all_of(sizes_of(attribute), &Size::is_constant); }

Size from_front(const Size& axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (!axis.is_constant()) throw Error("an axis must be a number");
  const std::int64_t given = axis.constant_part();
  if (given < -count || given >= count) throw Error(fmt::format("there is no axis {} at rank {}", given, rank));
  return given < 0 ? given + count : given;
}

List canonical_axes(const Attribute& given, std::size_t rank, bool is_permutation) {
  List axes;
  if (const List* list = std::get_if<List>(&given)) {
    for (const Size& axis : *list) axes.push_back(from_front(axis, rank));
  } else {
    for (std::size_t axis = rank; axis-- > 0;) axes.emplace_back(static_cast<std::int64_t>(axis));
  }
  List sorted = axes;
  std::ranges::sort(sorted, SizeOrder());
  if (std::ranges::adjacent_find(sorted) != sorted.end()) throw Error("an axis is listed twice");
  if (is_permutation && axes.size() != rank) throw Error(fmt::format("the permutation must list {} axes", rank));
  return is_permutation ? axes : sorted;
}

Operation canonical(Operation operation, std::span<const Type> operands) {
  const std::size_t rank = operands.empty() ? 0 : operands.front().rank();
  for (const AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind == AttributeKind::axis || spec.kind == AttributeKind::new_axis) {
      const std::size_t axes = rank + (spec.kind == AttributeKind::new_axis ? 1 : 0);
      operation = operation.with(spec.name, from_front(operation.size(spec.name), axes));
    } else if (spec.kind == AttributeKind::axes || spec.kind == AttributeKind::permutation) {
      const bool is_permutation = spec.kind == AttributeKind::permutation;
      operation = operation.with(spec.name, canonical_axes(operation.attribute(spec.name), rank, is_permutation));
    } else if (spec.kind == AttributeKind::real && has_names(operation.attribute(spec.name))) {
      throw Error(quote(spec.name) + " must be a number");
    }
  }
  return operation.op().respell ? operation.op().respell(operation, operands) : operation;
}

void check_operand_count(const Operator& op, std::size_t count) {
  if (count >= op.min_operands && count <= op.max_operands) return;
  std::string wanted = std::to_string(op.min_operands);
  if (op.max_operands != op.min_operands) {
    wanted += op.max_operands == any_count ? " or more" : fmt::format(" to {}", op.max_operands);
  }
  throw Error(fmt::format("takes {} operand{}, not {}", wanted, wanted == "1" ? "" : "s", count));
}

std::string describe_call(const Operation& operation, std::span<const Type> operands) {
  constexpr std::size_t most_shown = 6;
  std::string types;
  for (const Type& type : operands.first(std::min(operands.size(), most_shown))) {
    types += (types.empty() ? "" : ", ") + to_string(type);
  }
  return fmt::format("{}({}{})", operation.name(), types, operands.size() > most_shown ? ", ..." : "");
}

std::string_view name_of(const Operator* op) { return op->name; }

}  // namespace

void OperatorTable::add(const Operator& op) {
  if (const Operator* taken = find(op.name)) {
    if (!taken->yields_its_name) throw Error(fmt::format("there is already an operator {}", quote(op.name)));
    std::erase(in_order_, taken);
    std::erase(by_name_, taken);
  }
  in_order_.push_back(&op);
  by_name_.insert(std::ranges::lower_bound(by_name_, name_of(&op), {}, name_of), &op);
}

const Operator* OperatorTable::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(by_name_, name, {}, name_of);
  return found != by_name_.end() && (*found)->name == name ? *found : nullptr;
}

const Operator& OperatorTable::at(std::string_view name) const {
  if (const Operator* op = find(name)) return *op;
  std::vector<std::string> known;
  for (const Operator* op : in_order_) known.push_back(op->name);
  throw Error(fmt::format("unknown operator {}{}", quote(name), suggestion(name, known)));
}

const OperatorTable& builtin_operators() {
  static const std::vector<Operator> operators = [] {
    std::vector<Operator> all;
    for (const auto family : {ops::product, ops::elementwise, ops::layout, ops::reduction, ops::window}) {
      for (Operator& op : family()) all.push_back(std::move(op));
    }
    for (const auto family : {ops::logic, ops::indexing, ops::statistics, ops::resampling, ops::transformer}) {
      for (Operator& op : family()) all.emplace_back(std::move(op)).yields_its_name = true;
    }
    return all;
  }();
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const Operator& op : operators) all.add(op);
    return all;
  }();
  return table;
}

Operation::Operation(const Operator& op, std::span<const NamedAttribute> attributes)
    : op_(&op), attributes_(op.attributes.size()) {
  for (const auto& [name, value] : attributes) {
    const std::size_t at = position(name);
    if (at == attributes_.size()) {
      std::vector<std::string> known;
      for (const AttributeSpec& spec : op.attributes) known.push_back(spec.name);
      throw Error(fmt::format("{} has no attribute {}{}", op.name, quote(name), suggestion(name, known)));
    }
    if (attributes_[at].index() != 0) throw Error(fmt::format("{}: {} is given twice", op.name, quote(name)));
    set(at, value);
  }
  for (std::size_t at = 0; at < attributes_.size(); ++at) {
    const AttributeSpec& spec = op.attributes[at];
    if (attributes_[at].index() != 0) continue;
    if (spec.required) throw Error(fmt::format("{} needs the attribute {}", op.name, quote(spec.name)));
    attributes_[at] = spec.fallback;
  }
}

Operation::Operation(std::string_view name, std::initializer_list<NamedAttribute> attributes)
    : Operation(builtin_operators().at(name), attributes) {}

std::size_t Operation::position(std::string_view name) const {
  std::size_t at = 0;
  while (at < op_->attributes.size() && op_->attributes[at].name != name) ++at;
  return at;
}

void Operation::set(std::size_t position, Attribute value) {
  assert(position < attributes_.size());
  const AttributeSpec& spec = op_->attributes[position];
  if (const std::string_view wanted = value.index() == 0 ? "" : coerce(spec.kind, value); !wanted.empty()) {
    throw Error(fmt::format("{}: {} must be {}", op_->name, quote(spec.name), wanted));
  }
  attributes_[position] = std::move(value);
}

const Attribute& Operation::attribute(std::string_view name) const {
  const std::size_t at = position(name);
  assert(at < attributes_.size());
  return attributes_[at];
}

const Size& Operation::size(std::string_view name) const { return std::get<Size>(attribute(name)); }
const List& Operation::sizes(std::string_view name) const { return std::get<List>(attribute(name)); }
double Operation::real(std::string_view name) const { return std::get<double>(attribute(name)); }
const std::string& Operation::text(std::string_view name) const { return std::get<std::string>(attribute(name)); }
std::vector<std::int64_t> Operation::integers(std::string_view name) const { return evaluate(sizes(name), {}); }

Axes Operation::axes(std::string_view name) const {
  Axes axes;
  for (const Size& axis : sizes(name)) axes.push_back(static_cast<std::size_t>(axis.constant_part()));
  return axes;
}

Operation Operation::with(std::string_view name, Attribute value) const {
  Operation changed = *this;
  changed.set(position(name), std::move(value));
  return changed;
}

std::size_t hash_value(const Operation& operation) {
  std::uint64_t hash = std::hash<std::string>()(operation.name());
  for (const Attribute& attribute : operation.attributes_) {
    hash = mix(hash, attribute.index());
    if (const Size* size = std::get_if<Size>(&attribute)) {
      hash = mix(hash, hash_value(*size));
    } else if (const List* list = std::get_if<List>(&attribute)) {
      for (const Size& item : *list) hash = mix(hash, hash_value(item));
    } else if (const double* real = std::get_if<double>(&attribute)) {
      hash = mix(hash, std::hash<double>()(*real));
    } else if (const std::string* text = std::get_if<std::string>(&attribute)) {
      hash = mix(hash, std::hash<std::string>()(*text));
    }
  }
  return hash;
}

bool reads_named_sizes(const Operation& operation) { return std::ranges::any_of(operation.attributes(), has_names); }

bool suits_graphs(const Operation& operation) {
  for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
    const AttributeKind kind = operation.op().attributes[i].kind;
    const bool takes_names =
        kind == AttributeKind::start || kind == AttributeKind::stop || kind == AttributeKind::shape;
    if (!takes_names && has_names(operation.attributes()[i])) return false;
  }
  return true;
}

Operation map_sizes(const Operation& operation, const std::function<Size(const Size&)>& change) {
  Operation result = operation;
  for (const AttributeSpec& spec : operation.op().attributes) {
    if (operation.attribute(spec.name).index() == 0) continue;
    if (spec.kind == AttributeKind::start || spec.kind == AttributeKind::stop) {
      result = result.with(spec.name, change(operation.size(spec.name)));
    } else if (spec.kind == AttributeKind::shape) {
      List sizes = operation.sizes(spec.name);
      for (Size& size : sizes) size = change(size);
      result = result.with(spec.name, std::move(sizes));
    } else if (is_window_attribute(spec.kind) && has_names(operation.attribute(spec.name))) {
      const auto change_named = [&](const Size& size) { return size.is_constant() ? size : change(size); };
      result = result.with(spec.name, map_sizes(operation.attribute(spec.name), change_named));
    }
  }
  return result;
}

Size Application::flops() const {
  if (operation.op().flops) return operation.op().flops(definition, operation);
  Size total;
  for (const Step& step : definition.steps()) {
    if (std::holds_alternative<primitive::Map>(step.primitive)) {
      total += product(step.type.shape);
    } else if (std::holds_alternative<primitive::Reduce>(step.primitive)) {
      total += product(definition.shape(step.inputs.front()));
    } else if (const auto* contraction = std::get_if<primitive::Contract>(&step.primitive)) {
      total += product(contraction->sizes) * static_cast<std::int64_t>(step.inputs.size());
    }
  }
  return total;
}

Application apply(const Operation& operation, std::span<const Type> operands) {
  assert(!operation.is_opaque());
  try {
    check_operand_count(operation.op(), operands.size());
    Definition definition(operands);
    Operation spelled = canonical(operation, operands);
    definition.finish(spelled.op().define(definition, spelled));
    return {std::move(spelled), std::move(definition)};
  } catch (const Error&) {
    rethrow_at(describe_call(operation, operands));
  }
}

}  // namespace tautomer::ir
