#include "tautomer/loop/value.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

namespace tautomer::loop {
namespace {

using ir::ElementType;
using ValueKind = Expression::Kind;

Value made(Expression expression) { return std::make_shared<const Expression>(std::move(expression)); }

/// Rebuilds each node once, operands first. `change` gets a copy that has the new operands.
class Rebuilder {
 public:
  explicit Rebuilder(std::function<Value(Expression)> change) : change_(std::move(change)) {}

  Value operator()(const Value& value) {
    if (const auto found = done_.find(value.get()); found != done_.end()) return found->second;
    Expression copy = *value;
    for (Value& operand : copy.operands) operand = (*this)(operand);
    return done_[value.get()] = change_(std::move(copy));
  }

 private:
  std::function<Value(Expression)> change_;
  std::unordered_map<const Expression*, Value> done_;
};

void list_nodes(const Expression& node, std::unordered_set<const Expression*>& seen,
                std::vector<const Expression*>& all) {
  if (!seen.insert(&node).second) return;
  for (const Value& operand : node.operands) list_nodes(*operand, seen, all);
  all.push_back(&node);
}

}  // namespace

Value number(double value, ElementType type) { return made({.type = type, .number = value}); }

Value position(Index index) {
  return made({.kind = ValueKind::position, .type = ElementType::i64, .indices = {std::move(index)}});
}

Value load(std::string buffer, ElementType type, std::vector<Index> indices) {
  return made({.kind = ValueKind::load, .type = type, .name = std::move(buffer), .indices = std::move(indices)});
}

Value call(ir::Function function, std::vector<Value> operands) {
  const bool compares = function == ir::Function::equal || function == ir::Function::less;
  // A load of a temporary gives the type in which half-width floats are computed.
  const ElementType type = working_type(operands.back()->type);
  return made({.kind = ValueKind::call,
               .type = compares ? ElementType::boolean : type,
               .function = function,
               .operands = std::move(operands)});
}

Value cast(Value operand, ElementType type) {
  return made({.kind = ValueKind::cast, .type = type, .operands = {std::move(operand)}});
}

Value choice(const Less& condition, Value if_true, Value if_false) {
  if (condition.is_always()) return if_true;
  if (condition.is_never()) return if_false;
  const ElementType type = working_type(if_true->type);
  return made({.kind = ValueKind::choice,
               .type = type,
               .indices = {condition.left, condition.right},
               .operands = {std::move(if_true), std::move(if_false)}});
}

Value lookup(Index variable, Value index, Value body) {
  const ElementType type = body->type;
  return made({.kind = ValueKind::lookup,
               .type = type,
               .indices = {std::move(variable)},
               .operands = {std::move(index), std::move(body)}});
}

Value identity_of(ir::Fold fold, ElementType type) {
  if (fold == ir::Fold::sum || fold == ir::Fold::prod) return number(fold == ir::Fold::prod ? 1 : 0, type);
  const bool is_lowest = fold == ir::Fold::max;
  if (is_float(type)) return number((is_lowest ? -1 : 1) * std::numeric_limits<double>::infinity(), type);
  const auto lowest =
      static_cast<std::int64_t>(is_unsigned(type) ? 0 : ~std::uint64_t{0} << ((8 * byte_width(type)) - 1));
  // The lowest `i64` has no literal of its own, and one below the lowest of a type wraps to the highest.
  const Value half = cast(position(Size(lowest / 2)), type);
  const Value whole = call(ir::Function::add, {half, half});
  return is_lowest ? whole : call(ir::Function::sub, {whole, number(1, type)});
}

std::vector<const Expression*> nodes_of(const Value& value) {
  std::unordered_set<const Expression*> seen;
  std::vector<const Expression*> all;
  list_nodes(*value, seen, all);
  return all;
}

std::vector<const Expression*> loads_of(const Value& value) {
  std::vector<const Expression*> loads;
  for (const Expression* node : nodes_of(value)) {
    const auto is_same = [&](const Expression* other) {
      return other->name == node->name && other->indices == node->indices;
    };
    if (node->kind == ValueKind::load && std::ranges::none_of(loads, is_same)) loads.push_back(node);
  }
  return loads;
}

Value substitute(const Value& value, const Substitution& substitution) {
  return Rebuilder([&](Expression node) {
    for (Index& index : node.indices) index = substitute(index, substitution);
    return node.kind == ValueKind::choice ? choice(node.condition(), node.operands[0], node.operands[1])
                                          : made(std::move(node));
  })(value);
}

Value replace_loads(const Value& value, const std::string& buffer,
                    const std::function<Value(const Expression&)>& image) {
  std::vector<std::pair<std::vector<Index>, Value>> known;
  return Rebuilder([&](Expression node) {
    if (node.kind != ValueKind::load || node.name != buffer) return made(std::move(node));
    const auto found =
        std::ranges::find(known, node.indices, [](const auto& entry) -> const auto& { return entry.first; });
    return found != known.end() ? found->second : known.emplace_back(node.indices, image(node)).second;
  })(value);
}

}  // namespace tautomer::loop
