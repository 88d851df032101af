#include "gather.hpp"

#include <algorithm>
#include <set>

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

/// The layout of an operand that is broadcast to a result of `layout`.
Layout aligned(const Layout& layout, const ir::Shape& shape) {
  Layout own(layout.end() - static_cast<std::ptrdiff_t>(shape.size()), layout.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis].clear();
  }
  return own;
}

}  // namespace

/// One descent from a root. Layouts are handed down, and sums of products come back.
class Gatherer::Walk {
 public:
  Walk(const Gatherer& gatherer, Reach reach, Gathered& result)
      : gatherer_(gatherer), graph_(gatherer.survey_.graph()), reach_(reach), result_(result), labels_(result.labels) {}

  std::optional<Sum> node(NodeId id, const Layout& layout) {
    ++result_.nodes;
    return step(id, ir::StepId(gatherer_.definitions_[id.index()].steps().size() - 1), layout);
  }

 private:
  Sum value(ValueId id, const Layout& layout) {
    const NodeId producer = graph_[id].producer;
    const Kind kind = producer.valid() ? gatherer_.kind(producer) : Kind::other;
    if (kind != Kind::other && (!reach_.through_shared || result_.nodes < most_shared_nodes)) {
      const bool is_shared = gatherer_.is_shared(id);
      if ((reach_.through_shared || !is_shared) && (reach_.through_sums || kind != Kind::sum)) {
        result_.passed.through_shared |= is_shared;
        result_.passed.through_sums |= kind == Kind::sum;
        if (std::optional<Sum> inside = node(producer, layout)) return std::move(*inside);
      }
    }
    return {Product{{{gatherer_.classes_[id.index()], layout}}}};
  }

  std::optional<Sum> step(NodeId id, ir::StepId at, const Layout& layout) {
    const ir::Definition& definition = gatherer_.definitions_[id.index()];
    if (at.index() < definition.operand_count()) return value(graph_[id].operands[at.index()], layout);
    const ir::Step& current = definition.steps()[at.index()];
    if (const auto* number = std::get_if<primitive::Number>(&current.primitive)) {
      return Sum{Product{{{gatherer_.builder_.number(number->value, current.type.element), {}}}}};
    }
    if (const auto* sizes = std::get_if<primitive::Sizes>(&current.primitive))
      return Sum{Product{.numerator = sizes->values.front()}};
    if (const auto* map = std::get_if<primitive::Map>(&current.primitive))
      return mapped(id, current, map->function, layout);
    if (const auto* contract = std::get_if<primitive::Contract>(&current.primitive))
      return contracted(id, current, *contract, layout);

    const ir::Shape shape = definition.shape(current.inputs.front());
    std::optional<Layout> inner = layout;
    Group summed;
    if (const auto* permute = std::get_if<primitive::Permute>(&current.primitive)) {
      for (std::size_t axis = 0; axis < layout.size(); ++axis) (*inner)[permute->order[axis]] = layout[axis];
    } else if (const auto* reduce = std::get_if<primitive::Reduce>(&current.primitive)) {
      for (const std::size_t axis : reduce->axes) {
        const Group& group =
            *inner->insert(inner->begin() + static_cast<std::ptrdiff_t>(axis), labels_.fresh(shape[axis]));
        summed.insert(summed.end(), group.begin(), group.end());
      }
    } else {
      inner = current.is_one_of<primitive::Reshape>() ? labels_.regroup(layout, shape) : aligned(layout, shape);
    }
    const std::optional<Sum> operand = inner ? step(id, current.inputs.front(), *inner) : std::nullopt;
    return operand ? std::optional(multiplied(*operand, {Product{.summed = summed}})) : std::nullopt;
  }

  std::optional<Sum> mapped(NodeId id, const ir::Step& current, Function function, const Layout& layout) {
    const ir::Definition& definition = gatherer_.definitions_[id.index()];
    const auto input = [&](std::size_t i) {
      return step(id, current.inputs[i], aligned(layout, definition.shape(current.inputs[i])));
    };
    std::optional<Sum> left = input(0);
    if (!left || function == Function::neg) return left ? std::optional(negated(std::move(*left))) : std::nullopt;
    if (function == Function::div) {
      const ir::StepId divisor = current.inputs[1];
      if (const auto* sizes = std::get_if<primitive::Sizes>(&definition.steps()[divisor.index()].primitive)) {
        return multiplied(*left, {Product{.denominator = sizes->values.front()}});
      }
      const Builder& builder = gatherer_.builder_;
      const ClassId by = gatherer_.classes_[graph_[id].operands[divisor.index()].index()];
      const ClassId inverse = builder.add("div", {builder.number(1, current.type.element), by});
      return multiplied(*left, {Product{{{inverse, aligned(layout, definition.shape(divisor))}}}});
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

  std::optional<Sum> contracted(NodeId id, const ir::Step& current, const primitive::Contract& contract,
                                const Layout& layout) {
    Layout groups(contract.sizes.size());
    Sum sum(1);
    for (std::size_t label = 0; label < groups.size(); ++label) {
      const auto axis = static_cast<std::size_t>(std::ranges::find(contract.result, label) - contract.result.begin());
      groups[label] = axis < layout.size() ? layout[axis] : labels_.fresh(contract.sizes[label]);
      if (axis == layout.size())
        sum.front().summed.insert(sum.front().summed.end(), groups[label].begin(), groups[label].end());
    }
    for (std::size_t i = 0; i < current.inputs.size(); ++i) {
      Layout own;
      for (const std::size_t label : contract.inputs[i]) own.push_back(groups[label]);
      const std::optional<Sum> factor =
          step(id, current.inputs[i], aligned(own, gatherer_.definitions_[id.index()].shape(current.inputs[i])));
      if (!factor || !may_multiply_out(sum, *factor)) return std::nullopt;
      sum = multiplied(sum, *factor);
    }
    return sum;
  }

  const Gatherer& gatherer_;
  const ir::Graph& graph_;
  Reach reach_;
  Gathered& result_;
  LabelTable& labels_;
};

Gatherer::Gatherer(const Survey& survey, std::span<const ClassId> classes, const Builder& builder)
    : survey_(survey), classes_(classes), builder_(builder) {
  for (std::size_t index = 0; index < survey.graph().node_count(); ++index) {
    definitions_.push_back(survey.graph().application(NodeId(index)).definition);
    kinds_.push_back(classify(NodeId(index)));
  }
}

Gatherer::Kind Gatherer::classify(NodeId node) const {
  const ir::Node& source = survey_.graph()[node];
  const rewrite::Facts& facts = builder_.graph().facts(classes_[source.results.front().index()]);
  if (facts.laws < Laws::ring) return Kind::other;
  const ir::Definition& definition = definitions_[node.index()];
  Kind kind = Kind::product;
  for (const ir::Step& step : definition.steps()) {
    bool fits = step.is_one_of<primitive::Operand, primitive::Number, primitive::Permute, primitive::Reshape,
                               primitive::Broadcast>();
    if (const auto* map = std::get_if<primitive::Map>(&step.primitive)) {
      if (map->function == Function::add || map->function == Function::sub) kind = Kind::sum;
      fits = map->function <= Function::mul || map->function == Function::neg;
      if (map->function == Function::div && facts.laws == Laws::real) {
        // Only a divisor that is a count, or is known early, is worth inverting.
        const std::size_t divisor = step.inputs[1].index();
        fits = divisor < source.operands.size() ? survey_.timing(source.operands[divisor]) != Timing::run_time
                                                : definition.steps()[divisor].is_one_of<primitive::Sizes>();
      }
    } else if (const auto* contract = std::get_if<primitive::Contract>(&step.primitive)) {
      const auto has_no_diagonal = [](const ir::Labels& labels) {
        return std::set(labels.begin(), labels.end()).size() == labels.size();
      };
      fits = std::ranges::all_of(contract->inputs, has_no_diagonal);
    } else if (const auto* reduce = std::get_if<primitive::Reduce>(&step.primitive)) {
      fits = reduce->fold == ir::Fold::sum;
    } else if (step.is_one_of<primitive::Sizes>()) {
      fits = step.type.rank() == 0;
    }
    if (!fits) return Kind::other;
  }
  return kind;
}

bool Gatherer::is_shared(ValueId value) const { return survey_.is_visible(value) || survey_.users(value).size() > 1; }

std::optional<Gathered> Gatherer::gather(ValueId root, Reach reach) const {
  Gathered result;
  const ir::Value& value = survey_.graph()[root];
  for (const ir::Size& size : value.type.shape) result.layout.push_back(result.labels.fresh(size));
  std::optional<Sum> terms = Walk(*this, reach, result).node(value.producer, result.layout);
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
