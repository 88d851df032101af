#include "tautomer/rewrite/vocabulary.hpp"

#include <algorithm>
#include <cmath>

#include "plan.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/interner.hpp"

namespace tautomer::rewrite {
namespace {

/// A scalar that is no whole number. Whole ones are `sizes`, so that a size of 5 and the number 5 are one node.
const ir::Operator& number_operator() {
  static const ir::Operator op{"number",
                               0,
                               0,
                               {{"value", ir::AttributeKind::real}, {"type", ir::AttributeKind::text}},
                               [](ir::Definition& d, const ir::Operation& operation) {
                                 return d.number(operation.real("value"),
                                                 d.sizes({0}, {ir::parse_element_type(operation.text("type")), {}}));
                               }};
  return op;
}

bool is_elementwise(const ir::Definition& definition) {
  using namespace ir::primitive;
  return std::ranges::all_of(definition.steps(),
                             [](const ir::Step& step) { return step.is_one_of<Operand, Number, Map, Cast>(); });
}

bool reads_sizes(const ir::Operation& operation, std::span<const ir::Type> operands) {
  std::vector<std::string> names;
  const auto collect = [&](const ir::Size& size) { collect_names(size, names); };
  for (const ir::Attribute& attribute : operation.attributes()) {
    if (const auto* size = std::get_if<ir::Size>(&attribute)) collect(*size);
    if (const auto* list = std::get_if<ir::Shape>(&attribute)) std::ranges::for_each(*list, collect);
  }
  if (names.empty()) return false;
  const std::vector<std::string> needed = std::exchange(names, {});
  for (const ir::Type& type : operands) std::ranges::for_each(type.shape, collect);
  return std::ranges::any_of(needed, [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
}

}  // namespace

struct Vocabulary::Tables {
  Interner<ir::Type> types;
  Interner<ir::Operation> operations;
  ListMap<std::optional<Inferred>> inferred;
};

Vocabulary::Vocabulary(ir::Ranges ranges)
    : ranges_(std::move(ranges)), tables_(std::make_unique<Tables>()), plans_(std::make_unique<PlanCache>()) {}
Vocabulary::~Vocabulary() = default;

TypeId Vocabulary::intern(const ir::Type& type) { return TypeId(tables_->types.intern(type)); }
OperationId Vocabulary::intern(const ir::Operation& operation) {
  const OperationId id(tables_->operations.intern(operation));
  if (id.index() == heads_.size()) heads_.emplace_back(engine_op(operation.op()), !operation.op().attributes.empty());
  return id;
}
const ir::Type& Vocabulary::operator[](TypeId type) const { return tables_->types[type.index()]; }
const ir::Operation& Vocabulary::operator[](OperationId operation) const {
  return tables_->operations[operation.index()];
}

const Inferred* Vocabulary::infer(OperationId operation, std::span<const TypeId> operands) {
  ShortList<std::uint32_t> key{operation.index()};
  for (const TypeId operand : operands) key.push_back(operand.index());
  const std::optional<Inferred>& inferred = tables_->inferred.get(items(key), [&]() -> std::optional<Inferred> {
    std::vector<ir::Type> types;
    for (const TypeId operand : operands) types.push_back((*this)[operand]);
    try {
      const ir::Application applied = ir::apply((*this)[operation], types);
      return Inferred{intern(applied.operation), intern(applied.type()), applied.flops(),
                      reads_sizes(applied.operation, types), is_elementwise(applied.definition)};
    } catch (const Error&) {
      return std::nullopt;
    }
  });
  return inferred ? &*inferred : nullptr;
}

ir::Operation scalar_operation(const ir::Size& value, ir::ElementType element) {
  return ir::Operation(
      "sizes", {{"values", ir::Shape{value}}, {"shape", ir::Shape{}}, {"type", std::string(to_string(element))}});
}

ir::Operation scalar_operation(double value, ir::ElementType element) {
  if (value == std::trunc(value) && std::abs(value) < 0x1p53) {
    return scalar_operation(ir::Size(static_cast<std::int64_t>(value)), element);
  }
  const std::vector<ir::Operation::NamedAttribute> attributes{{"value", value},
                                                              {"type", std::string(to_string(element))}};
  return ir::Operation(number_operator(), attributes);
}

std::optional<ir::Operation> uniform_scalar(const ir::Tensor& tensor) {
  if (!tensor.is_uniform()) return std::nullopt;
  if (!is_float(tensor.element())) return scalar_operation(ir::Size(tensor.integer_at(0)), tensor.element());
  const double value = tensor.real_at(0);
  if (std::isnan(value) || (value == 0 && std::signbit(value))) return std::nullopt;
  return scalar_operation(value, tensor.element());
}

std::optional<ir::Tensor> scalar_constant(const ir::Operation& operation) {
  const bool is_number = &operation.op() == &number_operator();
  if (!is_number && !(operation.is("sizes") && operation.sizes("shape").empty())) return std::nullopt;
  const ir::ElementType element = ir::parse_element_type(operation.text("type"));
  if (is_number) return ir::Tensor::of_reals(element, {}, std::vector{operation.real("value")});
  const std::optional<ir::Extents> value = ir::constant_extents(operation.sizes("values"));
  return value ? std::optional(ir::Tensor::of_integers(element, {}, *value)) : std::nullopt;
}

}  // namespace tautomer::rewrite
