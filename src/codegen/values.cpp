#include "values.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "functions.hpp"
#include "tautomer/eval/interpreter.hpp"

namespace tautomer::codegen {
namespace {

using ValueKind = loop::Expression::Kind;

bool changes_with(const loop::Value& value, const std::string& variable) {
  return std::ranges::any_of(nodes_of(value), [&](const loop::Expression* node) {
    return std::ranges::any_of(node->indices, [&](const loop::Index& index) { return depends_on(index, variable); });
  });
}

bool is_single(const loop::Value& value) { return value->type == ir::ElementType::f32 || loop::is_half(value->type); }
bool is_truth(const loop::Value& value) { return value->type == ir::ElementType::boolean; }
std::string_view vector_type(const loop::Value& value) { return is_truth(value) ? "tt_mask" : "tt_vector"; }

/// The exponent of a square or a cube, which are products; else 0.
int small_power(const loop::Expression& node) {
  if (node.function != ir::Function::pow || !is_float(node.type) || node.operands[1]->kind != ValueKind::number)
    return 0;
  return node.operands[1]->number == 2 ? 2 : node.operands[1]->number == 3 ? 3 : 0;
}

std::string power_of(const std::string& base, int exponent) {
  return base + " * " + base + (exponent == 3 ? " * " + base : "");
}

}  // namespace

std::string folded(ir::Fold fold, const std::string& left, const std::string& right, ir::ElementType type,
                   bool are_vectors) {
  return are_vectors ? vector_call(eval::function_of(fold), {left, right})
                     : scalar_call(eval::function_of(fold), {left, right}, type);
}

std::string ValueWriter::value(const loop::Value& value, const Lanes* lanes) {
  return lanes != nullptr ? vector(value, *lanes) : scalar(value);
}

void ValueWriter::hoist(const loop::Value& value, const std::string& variable) {
  std::vector<loop::Value> open{value};
  std::set<const loop::Expression*> seen;
  while (!open.empty()) {
    const loop::Value next = open.back();
    open.pop_back();
    if (!seen.insert(next.get()).second) continue;
    if (!changes_with(next, variable)) {
      scalar(next);
    } else if (next->kind == ValueKind::call) {
      open.insert(open.end(), next->operands.begin(), next->operands.end());
    }
  }
}

std::string ValueWriter::element(const std::string& buffer, const std::vector<loop::Index>& indices) const {
  return fmt::format("{}[{}]", buffer_name(buffer), c_index(plan_->storage.at(buffer).position(indices)));
}

template <class Body>
void ValueWriter::for_each_lane(const Lanes& lanes, const Body& body) {
  code_->line("const int64_t {0}_first = {0};", lanes.variable);
  if (lanes.count == "LANES") code_->line("TT_UNROLL({})", plan_->machine.lanes());
  code_->braces(fmt::format("for (int lane = 0; lane < {}; ++lane)", lanes.count), [&] {
    code_->line("const int64_t {0} = {0}_first + lane;", lanes.variable);
    body();
  });
}

void ValueWriter::store(const std::string& buffer, const std::vector<loop::Index>& indices, const std::string& text,
                        const Lanes* lanes) {
  const Storage& storage = plan_->storage.at(buffer);
  const ir::ElementType type = storage.buffer->type.element;
  const auto store_one = [&](const std::string& one) {
    code_->line("{} = {};", element(buffer, indices),
                loop::is_half(type) ? fmt::format("tt_narrow_{}({})", to_string(type), one) : one);
  };
  if (lanes == nullptr) return store_one(text);
  if (type == ir::ElementType::f32 && stride_of(storage.position(indices), lanes->variable) == 1)
    return code_->line("tt_store(&{}, {}, {});", element(buffer, indices), text, lanes->count);
  code_->braces("", [&] {
    code_->line("const tt_vector all = {};", text);
    for_each_lane(*lanes, [&] { store_one("all[lane]"); });
  });
}

std::string ValueWriter::with_term(ir::Fold fold, const std::string& total, const loop::Value& term,
                                   const Lanes* lanes) {
  if (fold != ir::Fold::sum || term->type != ir::ElementType::f32 || term->kind != ValueKind::call ||
      term->function != ir::Function::mul)
    return folded(fold, total, value(term, lanes), term->type, lanes != nullptr);
  const std::string left = value(term->operands[0], lanes);
  const std::string right = value(term->operands[1], lanes);
  return fmt::format("{}({}, {}, {})", lanes != nullptr ? "tt_fma" : "TT_FMA", left, right, total);
}

std::string ValueWriter::scalar(const loop::Value& value) {
  if (value->kind == ValueKind::number) return c_number(value->number, value->type);
  if (const auto found = scalars_.find(value.get()); found != scalars_.end()) return found->second;
  const std::string text = scalar_expression(*value);
  const std::string name = code_->fresh("t");
  code_->line("{} {} = {};", value_type(value->type), name, text);
  if (value->kind == ValueKind::choice || value->kind == ValueKind::lookup) branch(*value, name, nullptr);
  return scalars_[value.get()] = name;
}

std::string ValueWriter::scalar_expression(const loop::Expression& node) {
  switch (node.kind) {
    case ValueKind::position: return c_index(node.indices[0]);
    case ValueKind::cast: return scalar_cast(scalar(node.operands[0]), node.operands[0]->type, node.type);
    case ValueKind::load: {
      const ir::ElementType type = plan_->storage.at(node.name).buffer->type.element;
      const std::string text = element(node.name, node.indices);
      return loop::is_half(type) ? fmt::format("tt_widen_{}({})", to_string(type), text) : text;
    }
    case ValueKind::call: {
      std::vector<std::string> operands;
      for (const loop::Value& operand : node.operands) operands.push_back(scalar(operand));
      return small_power(node) != 0 ? power_of(operands[0], small_power(node))
                                    : scalar_call(node.function, operands, node.operands.back()->type);
    }
    default: return "0";
  }
}

void ValueWriter::branch(const loop::Expression& node, const std::string& result, const Lanes* lanes) {
  const auto take = [&](std::size_t operand) {
    code_->line("{} = {};", result, ValueWriter(*this).value(node.operands[operand], lanes));
  };
  if (node.kind == ValueKind::choice) {
    code_->guarded(c_condition(std::array{node.condition()}), [&] { take(0); });
    return code_->braces("else", [&] { take(1); });
  }
  const std::string index = scalar(node.operands[0]);
  const std::string length = c_index(node.variable().size);
  const std::string lowest = is_unsigned(node.operands[0]->type) ? "0" : "-" + length;
  code_->guarded(fmt::format("(int64_t){0} >= {1} && (int64_t){0} < {2}", index, lowest, length), [&] {
    code_->line("const int64_t {0} = {1} < 0 ? {1} + {2} : {1};", node.variable().name, index, length);
    take(1);
  });
  code_->line("else fail[TT_INDEX] = 1;");
}

void ValueWriter::lane_by_lane(const loop::Value& value, const std::string& result, const Lanes& lanes) {
  for_each_lane(lanes, [&] {
    code_->line("{}[lane] = {}{};", result, is_truth(value) ? "-!!" : "", ValueWriter(*this).scalar(value));
  });
}

std::string ValueWriter::vector(const loop::Value& value, const Lanes& lanes) {
  if (const auto found = vectors_.find(value.get()); found != vectors_.end()) return found->second;
  const std::string text = vector_expression(value, lanes);
  const std::string name = code_->fresh("t");
  code_->line("{} {} = {};", vector_type(value), name, text.empty() ? "{0}" : text);
  const auto one_by_one = [&] { lane_by_lane(value, name, lanes); };
  if (value->kind == ValueKind::choice && text.empty() && stride_of(value->condition().slack(), lanes.variable)) {
    // The condition changes at most once, so the first and the last lane tell whether all agree.
    const std::string slack = c_index(value->condition().slack());
    const loop::Size stride = stride_of(value->condition().slack(), lanes.variable).value();
    code_->guarded(
        stride == 0 ? "" : fmt::format("({0} < 0) == ({0} + {1} * ({2} - 1) < 0)", slack, c_index(stride), lanes.count),
        [&] { branch(*value, name, &lanes); });
    if (stride != 0) code_->braces("else", one_by_one);
  } else if (value->kind == ValueKind::lookup && text.empty() && !changes_with(value->operands[0], lanes.variable)) {
    branch(*value, name, &lanes);
  } else if (text.empty()) {
    code_->braces("", one_by_one);
  }
  return vectors_[value.get()] = name;
}

std::string ValueWriter::vector_expression(const loop::Value& value, const Lanes& lanes) {
  if (!changes_with(value, lanes.variable))
    return fmt::format(is_truth(value) ? fmt::runtime("(tt_mask){{0}} - !!{}") : fmt::runtime("tt_splat({})"),
                       scalar(value));
  if (value->kind == ValueKind::load) {
    const Storage& storage = plan_->storage.at(value->name);
    if (storage.buffer->type.element != ir::ElementType::f32 ||
        stride_of(storage.position(value->indices), lanes.variable) != 1)
      return {};
    return fmt::format("tt_load(&{}, {})", element(value->name, value->indices), lanes.count);
  }
  if (value->kind != ValueKind::call || !is_single(value->operands.back()) ||
      value->function == ir::Function::remainder)
    return {};
  if (small_power(*value) != 0) return power_of(vector(value->operands[0], lanes), small_power(*value));
  std::vector<std::string> operands;
  for (const loop::Value& operand : value->operands) operands.push_back(vector(operand, lanes));
  return vector_call(value->function, operands);
}

}  // namespace tautomer::codegen
