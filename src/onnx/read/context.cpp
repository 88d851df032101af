#include "read/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "file/document.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using Attribute = pb::AttributeProto;
using ir::Size;
using ir::ValueId;

/// Whether `other` is 1 wherever `size` is.
bool one_implies_one(const Size& size, const Size& other, const ir::Ranges& ranges) {
  if (ir::provably_at_most(2, size, ranges)) return true;
  const ir::Symbol* symbol = other.as_symbol();
  if (symbol == nullptr || symbol->kind() != ir::Symbol::Kind::min) return false;
  return (symbol->left() == size && ir::provably_at_most(1, symbol->right(), ranges)) ||
         (symbol->right() == size && ir::provably_at_most(1, symbol->left(), ranges));
}

}  // namespace

NodeContext::NodeContext(ImportState& state, const pb::NodeProto& node, std::vector<ValueId> inputs)
    : state_(state),
      node_(node),
      inputs_(std::move(inputs)),
      attribute_is_read_(static_cast<std::size_t>(node.attribute_size())),
      outputs_(static_cast<std::size_t>(node.output_size())) {
  while (!inputs_.empty() && !inputs_.back().valid()) inputs_.pop_back();
}

const std::string& NodeContext::op() const { return node_.op_type(); }
std::int64_t NodeContext::opset() const { return state_.document->opset; }

ir::Shape NodeContext::unknown_shape(std::size_t rank) {
  ir::Shape shape(rank);
  for (Size& size : shape) size = unknown_size();
  return shape;
}

Size NodeContext::broadcast_size(const Size& a, const Size& b) {
  if (b == 1 || size_facts().equate(a, b)) return a;
  if (a == 1) return b;
  if (a.is_constant() && b.is_constant()) reject("the shapes do not broadcast");
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  const auto members_of = [&](const Size& size) {
    const auto found = state_.broadcast_from.find(size);
    return found == state_.broadcast_from.end() ? std::vector{size} : found->second;
  };
  std::vector<Size> members;
  std::ranges::set_union(members_of(a), members_of(b), std::back_inserter(members), ir::SizeOrder());
  if (members == members_of(a) || one_implies_one(a, b, ranges())) return a;
  if (members == members_of(b) || one_implies_one(b, a, ranges())) return b;
  // The larger, unless one is 0.
  const Size largest = std::accumulate(members.begin() + 1, members.end(), members.front(), ir::maximum);
  const auto is_positive = [&](const Size& size) { return ir::provably_at_most(1, size, ranges()); };
  Size size = ir::simplify(
      std::ranges::all_of(members, is_positive) ? largest : ir::minimum(ir::product(members), largest), ranges());
  if (!is_manageable(size)) return unknown_size();
  if (std::ranges::count(members, size) == 0) state_.broadcast_from.emplace(size, std::move(members));
  return size;
}

bool NodeContext::has_constant_inputs() const {
  return std::ranges::all_of(inputs_, [&](ValueId input) { return !input.valid() || state_.is_constant(input); });
}

ValueId NodeContext::input(std::size_t index) const {
  if (!has(index)) throw Unknown();
  return inputs_[index];
}

ir::Shape NodeContext::shape(std::size_t index) const {
  if (!is_ranked(index)) throw Unknown();
  return state_.graph[input(index)].type.shape;
}

std::optional<std::vector<Size>> NodeContext::sizes(std::size_t index) const {
  std::optional<Contents> known = is_integer(element(index)) ? contents(index) : std::nullopt;
  return known ? std::optional(std::move(known->values)) : std::nullopt;
}

std::optional<Integers> NodeContext::numbers(std::size_t index) const {
  if (const std::optional<ir::Tensor> data = constant(index); data && is_integer(data->element())) {
    Integers values(data->element_count());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = data->integer_at(i);
    return values;
  }
  const std::optional<std::vector<Size>> known = sizes(index);
  return known ? ir::constant_extents(*known) : std::nullopt;
}

ValueId NodeContext::before(std::string_view name, std::size_t index) const {
  const ir::Value& value = state_.graph[input(index)];
  if (value.kind != ir::ValueKind::result) return {};
  const ir::Node& node = state_.graph[value.producer];
  return node.operation.is(name) && !node.kept ? node.operands.front() : ValueId();
}

std::size_t NodeContext::length(std::size_t index) const {
  const std::optional<ir::Extents> extents = ir::constant_extents(shape(index));
  if (!extents || extents->size() != 1 || extents->front() > std::int64_t{max_contents}) throw Unknown();
  return static_cast<std::size_t>(extents->front());
}

const Attribute* NodeContext::attribute(std::string_view name, int type) {
  for (int i = 0; i < node_.attribute_size(); ++i) {
    const Attribute& candidate = node_.attribute(i);
    if (candidate.name() != name) continue;
    if (candidate.type() != type) throw Unknown();
    attribute_is_read_[static_cast<std::size_t>(i)] = true;
    return &candidate;
  }
  return nullptr;
}

std::optional<std::int64_t> NodeContext::integer(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::INT);
  return found != nullptr ? std::optional(found->i()) : std::nullopt;
}

std::optional<Integers> NodeContext::integers(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::INTS);
  return found != nullptr ? std::optional(Integers(found->ints().begin(), found->ints().end())) : std::nullopt;
}

std::optional<double> NodeContext::real(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::FLOAT);
  return found != nullptr ? std::optional<double>(found->f()) : std::nullopt;
}

std::optional<std::vector<double>> NodeContext::reals(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::FLOATS);
  if (found == nullptr) return std::nullopt;
  return std::vector<double>(found->floats().begin(), found->floats().end());
}

std::optional<std::string> NodeContext::text(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::STRING);
  return found != nullptr ? std::optional(found->s()) : std::nullopt;
}

const pb::TensorProto* NodeContext::tensor(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::TENSOR);
  return found != nullptr ? &found->t() : nullptr;
}

const pb::SparseTensorProto* NodeContext::sparse_tensor(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::SPARSE_TENSOR);
  return found != nullptr ? &found->sparse_tensor() : nullptr;
}

std::optional<Integers> NodeContext::list(std::string_view name, std::int64_t moved_in, std::size_t index) {
  if (opset() < moved_in) return integers(name).value_or(Integers());
  return has(index) ? numbers(index) : Integers();
}

bool NodeContext::has_unread_attribute() const { return std::ranges::count(attribute_is_read_, false) > 0; }

void NodeContext::measure() const {
  constexpr std::size_t most_remembered = 16;
  std::vector<Size>& counts = state_.measured_counts;
  const Size count = merge_instances(ir::product(shape(0)));
  std::erase(counts, count);
  counts.push_back(count);
  if (counts.size() > most_remembered) counts.erase(counts.begin());
}

/// A tensor whose sizes a model holds in 32 bits is taken to have well under 2^31 elements. Larger numbers may wrap.
bool NodeContext::fits_32_bits(const Size& value) const {
  if (value.is_constant()) return true;
  const Size plain = merge_instances(value);
  const auto is_within = [&](const Size& bound, const ir::Ranges& ranges) {
    return provably_at_most(plain, bound, ranges) && provably_at_most(-bound, plain, ranges);
  };
  const auto is_within_count = [&](const Size& count) { return is_within(4 * count + 65536, {.default_low = 1}); };
  return std::any_of(state_.measured_counts.rbegin(), state_.measured_counts.rend(), is_within_count) ||
         is_within(std::numeric_limits<std::int32_t>::max(), ranges());
}

ValueId NodeContext::add(const ir::Operation& operation, std::vector<ValueId> operands) {
  ir::Graph& graph = state_.graph;
  const auto is_modelled = [&](ValueId value) { return value.valid() && graph[value].type.is_modelled(); };
  if (!std::ranges::all_of(operands, is_modelled)) return {};
  ValueId result;
  try {
    result = graph.add(operation, operands);
  } catch (const Error&) {
    state_.facts.equate_to_fit(operation, graph.types(operands));
    return {};
  }
  const ir::Shape& shape = graph[result].type.shape;
  if (!std::ranges::all_of(shape, is_manageable) || std::ranges::any_of(shape, is_unknown)) return {};
  added_.push_back(result);

  std::vector<Contents> known;
  for (const ValueId operand : operands) {
    std::optional<Contents> contents = state_.contents_of(operand);
    if (!contents) return result;
    known.push_back(std::move(*contents));
  }
  auto contents = evaluate(graph.application(graph[result].producer).definition, std::move(known), ranges());
  const auto is_in_range = [&](const Size& value) {
    return contents->element != ir::ElementType::i32 || fits_32_bits(value);
  };
  if (contents && std::ranges::all_of(contents->values, is_in_range))
    state_.contents.emplace(result, std::move(*contents));
  return result;
}

ValueId NodeContext::stretched(ValueId value, const ir::Shape& shape) {
  if (!value.valid() || !type_of(value).is_modelled()) return {};
  ir::Shape wanted = type_of(value).shape;
  for (std::size_t from_end = 1; from_end <= std::min(wanted.size(), shape.size()); ++from_end) {
    Size& size = wanted[wanted.size() - from_end];
    if (!size.is_constant()) size = shape[shape.size() - from_end];
  }
  return wanted == type_of(value).shape ? value : add(ir::Operation("stretch", {{"shape", wanted}}), {value});
}

ValueId NodeContext::add_broadcasting(const ir::Operation& operation, std::vector<ValueId> operands) {
  ir::Shape shape;
  for (const ValueId operand : operands) {
    if (!operand.valid() || !type_of(operand).is_modelled()) return {};
    shape = broadcast_shape(*this, shape, type_of(operand).shape);
  }
  for (ValueId& operand : operands) operand = stretched(operand, shape);
  return add(operation, std::move(operands));
}

ValueId NodeContext::add_scalar(ir::ElementType element, double value) {
  if (element == ir::ElementType::other || (!is_float(element) && value != std::floor(value))) return {};
  return add_constant(ir::Tensor::of_reals(element, {}, std::span(&value, 1)));
}

std::vector<std::size_t> NodeContext::named_outputs() const {
  std::vector<std::size_t> named;
  for (int i = 0; i < node_.output_size(); ++i) {
    if (!node_.output(i).empty()) named.push_back(static_cast<std::size_t>(i));
  }
  return named;
}

void NodeContext::count_flops(const Size& each) {
  if (!outputs_.empty() && outputs_.front().type.ranked) facts_.flops = each * ir::product(outputs_.front().type.shape);
}

std::optional<ir::Tensor> NodeContext::data_of(const pb::TensorProto& tensor) const {
  try {
    return to_tensor(tensor, state_.document);
  } catch (const Error& error) {
    throw InvalidNode{error.what()};
  }
}

std::optional<Contents> NodeContext::contents_of(ValueId value) const {
  return value.valid() ? state_.contents_of(value) : std::nullopt;
}

bool NodeContext::yield(ValueId value, std::size_t output) {
  if (value.valid() && output < outputs_.size()) outputs_[output] = {value, type_of(value), contents_of(value)};
  return value.valid();
}

void NodeContext::set_contents(Contents contents) {
  set_type({contents.element, ir::to_shape(contents.extents)});
  if (!outputs_.empty()) outputs_.front().contents = std::move(contents);
}

void NodeContext::set_element(ir::ElementType element, std::size_t output) {
  if (output < outputs_.size()) outputs_[output].type.element = element;
}

void NodeContext::set_shape(ir::Shape shape, std::size_t output) {
  if (output >= outputs_.size() || shape.size() > ir::max_rank) return;
  for (Size& size : shape) {
    if (!is_manageable(size) || (size.is_constant() && size.constant_part() < 0)) size = unknown_size();
  }
  outputs_[output].type.shape = std::move(shape);
  outputs_[output].type.ranked = true;
}

void NodeContext::set_type(const ir::Type& type, std::size_t output) {
  set_element(type.element, output);
  if (type.ranked) set_shape(type.shape, output);
}

void NodeContext::reject(std::string_view cause) const {
  constexpr std::size_t most_shown = 6;
  std::string types;
  for (std::size_t i = 0; i < std::min(inputs_.size(), most_shown); ++i) {
    if (has(i)) types += (types.empty() ? "" : ", ") + ir::to_string(type_of(inputs_[i]));
  }
  throw InvalidNode{fmt::format("{}; the inputs are {}", cause, types)};
}

std::size_t axis_of(const NodeContext& context, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) context.reject(fmt::format("there is no axis {} at rank {}", axis, rank));
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::vector<bool> axis_mask(const NodeContext& context, const Integers& axes, std::size_t rank) {
  std::vector<bool> mask(rank);
  for (const std::int64_t axis : axes) mask[axis_of(context, axis, rank)] = true;
  return mask;
}

Size common_size(const NodeContext& context, const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant() && a != b) {
    context.reject(
        fmt::format("the sizes {} and {} of the shapes must be equal", a.constant_part(), b.constant_part()));
  }
  context.size_facts().require_equal(a, b);
  return b.is_constant() || is_unknown(a) ? b : a;
}

ir::Shape broadcast_shape(NodeContext& context, const ir::Shape& a, const ir::Shape& b) {
  ir::Shape shape(std::max(a.size(), b.size()));
  const auto size_at = [&](const ir::Shape& of, std::size_t axis) {
    return axis + of.size() < shape.size() ? Size(1) : of[axis + of.size() - shape.size()];
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = context.broadcast_size(size_at(a, axis), size_at(b, axis));
  }
  return shape;
}

}  // namespace tautomer::onnx
