#include "rules/contraction/einsum_reader.hpp"

#include <algorithm>
#include <string>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::optimize {
namespace {

namespace primitive = ir::primitive;
using ir::Function;

/// Multiplying out stops at this many terms.
constexpr std::size_t most_terms = 16;
/// A walk through shared values stops at this many nodes, since repeated squaring doubles it with each step.
constexpr std::size_t most_shared_nodes = 128;

Sum multiplied(const Sum& left, const Sum& right) {
  Sum products;
  for (const Product& a : left) {
    for (const Product& b : right) {
      Product& both =
          products.emplace_back(Product{a.factors, a.summed, a.numerator * b.numerator, a.denominator * b.denominator});
      both.factors.insert(both.factors.end(), b.factors.begin(), b.factors.end());
      both.summed.insert(both.summed.end(), b.summed.begin(), b.summed.end());
    }
  }
  return products;
}

/// The square of a sum stays whole: that of a difference is a variance, which cancellation ruins once multiplied out.
bool may_multiply_out(const Sum& left, const Sum& right) {
  const auto same_factors = [](const Product& a, const Product& b) {
    return std::ranges::equal(a.factors, b.factors, {}, &Factor::id, &Factor::id);
  };
  return left.size() * right.size() <= most_terms &&
         (left.size() == 1 || !std::ranges::equal(left, right, same_factors));
}

Sum negated(Sum sum) {
  for (Product& term : sum) term.numerator = -term.numerator;
  return sum;
}

/// The labels of an input, given those of each loop of the step that reads it.
AxisLabels labels_read(const ir::Access& access, const AxisLabels& loops) {
  AxisLabels labels;
  for (const ir::AffineIndex& index : access.indices)
    labels.push_back(index.loop() ? loops[*index.loop()] : LabelGroup());
  return labels;
}

bool has_diagonal(const AxisLabels& layout) {
  return std::ranges::any_of(
      layout, [&](const LabelGroup& group) { return !group.empty() && std::ranges::count(layout, group) > 1; });
}

}  // namespace

/// One descent from a root. Layouts are handed down, and sums of products come back.
class EinsumReader::Walk {
 public:
  Walk(const EinsumReader& reader, Expansion expansion, EinsumSum& result)
      : reader_(reader), graph_(reader.info_.graph()), expansion_(expansion), result_(result), labels_(result.labels) {}

  std::optional<Sum> node(NodeId id, const AxisLabels& layout) {
    ++result_.nodes;
    return step(id, ir::StepId(reader_.definitions_[id.index()].steps().size() - 1), layout);
  }

 private:
  Sum value(ValueId id, const AxisLabels& layout) {
    const NodeId producer = graph_[id].producer;
    const Kind kind = producer.valid() ? reader_.kind(producer) : Kind::other;
    if (kind != Kind::other && (!expansion_.shared_values || result_.nodes < most_shared_nodes)) {
      const bool is_shared = reader_.is_shared(id);
      if ((expansion_.shared_values || !is_shared) && (expansion_.sums || kind != Kind::sum)) {
        result_.used.shared_values |= is_shared;
        result_.used.sums |= kind == Kind::sum;
        if (std::optional<Sum> inside = node(producer, layout)) return std::move(*inside);
      }
    }
    return {Product{{{reader_.classes_[id.index()], layout}}}};
  }

  std::optional<Sum> step(NodeId id, ir::StepId at, const AxisLabels& layout) {
    const ir::Definition& definition = reader_.definitions_[id.index()];
    if (at.index() < definition.operand_count()) return value(graph_[id].operands[at.index()], layout);
    const ir::Step& current = definition.steps()[at.index()];
    if (const auto* number = std::get_if<primitive::Number>(&current.primitive)) {
      return Sum{Product{{{reader_.builder_.number(number->value, current.type.element), {}}}}};
    }
    if (const auto* sizes = std::get_if<primitive::Sizes>(&current.primitive))
      return Sum{Product{.numerator = sizes->values.front()}};
    if (current.is_one_of<primitive::Reshape>()) {
      const std::optional<AxisLabels> inner = labels_.regroup(layout, definition.shape(current.inputs.front()));
      return inner ? step(id, current.inputs.front(), *inner) : std::nullopt;
    }
    const ir::IndexMap indices = index_map(definition.steps(), current);
    const auto* map = std::get_if<primitive::Map>(&current.primitive);
    return map != nullptr ? mapped(id, current, indices, map->function, layout)
                          : contracted(id, current, indices, layout);
  }

  std::optional<Sum> mapped(NodeId id, const ir::Step& current, const ir::IndexMap& indices, Function function,
                            const AxisLabels& layout) {
    const ir::Definition& definition = reader_.definitions_[id.index()];
    const auto input = [&](std::size_t i) {
      return step(id, current.inputs[i], labels_read(indices.inputs[i], layout));
    };
    std::optional<Sum> left = input(0);
    if (!left || function == Function::neg) return left ? std::optional(negated(std::move(*left))) : std::nullopt;
    if (function == Function::div) {
      const ir::StepId divisor = current.inputs[1];
      if (const auto* sizes = std::get_if<primitive::Sizes>(&definition.steps()[divisor.index()].primitive)) {
        return multiplied(*left, {Product{.denominator = sizes->values.front()}});
      }
      const EGraphBuilder& builder = reader_.builder_;
      const ClassId by = reader_.classes_[graph_[id].operands[divisor.index()].index()];
      const ClassId inverse = builder.add("div", {builder.number(1, current.type.element), by});
      return multiplied(*left, {Product{{{inverse, labels_read(indices.inputs[1], layout)}}}});
    }
    std::optional<Sum> right = input(1);
    if (!right) return std::nullopt;
    if (function == Function::mul)
      return may_multiply_out(*left, *right) ? std::optional(multiplied(*left, *right)) : std::nullopt;
    if (left->size() + right->size() > most_terms) return std::nullopt;
    for (Product& term : function == Function::sub ? negated(std::move(*right)) : std::move(*right))
      left->push_back(std::move(term));
    return left;
  }

  /// The product of a step's inputs, summed over its folded loops. Moving data is that with one input and no such loop.
  std::optional<Sum> contracted(NodeId id, const ir::Step& current, const ir::IndexMap& indices, AxisLabels loops) {
    Sum sum(1);
    for (const ir::Size& length : indices.folded) {
      const LabelGroup& group = loops.emplace_back(labels_.fresh(length));
      sum.front().summed.insert(sum.front().summed.end(), group.begin(), group.end());
    }
    for (std::size_t i = 0; i < current.inputs.size(); ++i) {
      const AxisLabels layout = labels_read(indices.inputs[i], loops);
      const std::optional<Sum> factor =
          has_diagonal(layout) ? diagonal(id, current.inputs[i], layout) : step(id, current.inputs[i], layout);
      if (!factor || !may_multiply_out(sum, *factor)) return std::nullopt;
      sum = multiplied(sum, *factor);
    }
    return sum;
  }

  /// An operand that is read along diagonals, as a factor that has each label once.
  std::optional<Sum> diagonal(NodeId id, ir::StepId at, const AxisLabels& layout) const {
    const std::vector<ValueId>& operands = graph_[id].operands;
    if (at.index() >= operands.size()) return std::nullopt;
    AxisLabels distinct;
    std::string from;
    std::string to;
    for (const LabelGroup& group : layout) {
      const auto axis = group.empty() ? std::ssize(distinct) : std::ranges::find(distinct, group) - distinct.begin();
      from += static_cast<char>('a' + axis);
      if (axis < std::ssize(distinct)) continue;
      distinct.push_back(group);
      to += from.back();
    }
    const ir::Operation einsum("einsum", {{"equation", from + "->" + to}});
    return Sum{Product{{{reader_.builder_.add(einsum, {reader_.classes_[operands[at.index()].index()]}), distinct}}}};
  }

  const EinsumReader& reader_;
  const ir::Graph& graph_;
  Expansion expansion_;
  EinsumSum& result_;
  LabelTable& labels_;
};

EinsumReader::EinsumReader(const GraphInfo& info, std::span<const ClassId> classes, const EGraphBuilder& builder)
    : info_(info), classes_(classes), builder_(builder) {
  for (std::size_t index = 0; index < info.graph().node_count(); ++index) {
    definitions_.push_back(info.graph().application(NodeId(index)).definition);
    const ir::Node& node = info.graph()[NodeId(index)];
    std::vector<ClassId> operands;
    for (const ValueId operand : node.operands) operands.push_back(classes[operand.index()]);
    kinds_.push_back(classify(definitions_.back(), classes[node.results.front().index()], operands, builder));
  }
}

EinsumReader::Kind EinsumReader::classify(const ir::Definition& definition, ClassId result,
                                          std::span<const ClassId> operands, const EGraphBuilder& builder) {
  const Laws laws = builder.graph().facts(result).laws;
  if (!allows(laws, Laws::ring)) return Kind::other;
  Kind kind = Kind::product;
  for (const ir::Step& step : definition.steps()) {
    bool fits = step.is_one_of<primitive::Operand, primitive::Number, primitive::Permute, primitive::Reshape,
                               primitive::Broadcast, primitive::Contract>();
    if (const auto* map = std::get_if<primitive::Map>(&step.primitive)) {
      if (map->function == Function::add || map->function == Function::sub) kind = Kind::sum;
      fits = is_ring_operation(map->function);
      if (map->function == Function::div && laws == Laws::real) {
        // Only a divisor that is a count, or is known early, is worth inverting.
        const std::size_t divisor = step.inputs[1].index();
        fits = divisor < operands.size() ? builder.is_known_early(operands[divisor])
                                         : definition.steps()[divisor].is_one_of<primitive::Sizes>();
      }
    } else if (const auto* reduce = std::get_if<primitive::Reduce>(&step.primitive)) {
      fits = reduce->fold == ir::Fold::sum;
    } else if (step.is_one_of<primitive::Sizes>()) {
      fits = step.type.rank() == 0;
    }
    if (!fits) return Kind::other;
  }
  return kind;
}

bool EinsumReader::is_shared(ValueId value) const { return info_.is_visible(value) || info_.users(value).size() > 1; }

std::optional<EinsumSum> EinsumReader::read(ValueId root, Expansion expansion) const {
  EinsumSum result;
  const ir::Value& value = info_.graph()[root];
  for (const ir::Size& size : value.type.shape) result.layout.push_back(result.labels.fresh(size));
  std::optional<Sum> terms = Walk(*this, expansion, result).node(value.producer, result.layout);
  if (!terms) return std::nullopt;
  result.layout = result.labels.resolved(result.layout);
  for (Product& term : *terms) {
    term.summed = result.labels.resolved(term.summed);
    for (Factor& factor : term.factors) {
      if (!factor.id.valid()) return std::nullopt;
      factor.layout = result.labels.resolved(factor.layout);
    }
  }
  result.terms = std::move(*terms);
  return result;
}

}  // namespace tautomer::optimize
