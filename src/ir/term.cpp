#include "tautomer/ir/term.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/support/random.hpp"
#include "term_builder.hpp"

namespace tautomer::ir {
namespace {

std::size_t hash_of(const Term::Node& node) {
  if (const auto* variable = std::get_if<Term::Variable>(&node)) return std::hash<std::string>()(variable->name);
  if (const auto* size = std::get_if<Size>(&node)) return hash_value(*size);
  if (const auto* real = std::get_if<double>(&node)) return std::hash<double>()(*real);
  const auto& call = std::get<Term::Call>(node);
  std::uint64_t hash = hash_value(call.operation);
  for (const std::size_t operand : call.operands) hash = mix(hash, operand);
  return hash;
}

Operation expand_stars(const Operation& operation, const StarAxes& stars, const Substitution& products) {
  Operation expanded = operation;
  for (const AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind == AttributeKind::shape && operation.attribute(spec.name).index() != 0) {
      expanded = expanded.with(spec.name, expand_stars(operation.sizes(spec.name), stars));
    }
  }
  return map_sizes(expanded, [&](const Size& size) { return substitute(size, products); });
}

/// Adds the scalars of one term to a graph, each once for each element type.
class Scalars {
 public:
  Scalars(Graph& graph, const Term& term, const Substitution& products)
      : graph_(graph), term_(term), products_(products) {}

  ValueId get(std::size_t position, ElementType element) {
    ValueId& value = values_[{position, element}];
    if (!value.valid()) value = add(term_.nodes[position], element);
    return value;
  }

 private:
  ValueId add(const Term::Node& node, ElementType element) {
    if (const auto* real = std::get_if<double>(&node)) {
      return graph_.add_constant({}, Tensor::of_reals(element, {}, std::array{*real}));
    }
    const Size size = substitute(std::get<Size>(node), products_);
    if (!size.is_constant()) {
      const std::string type(to_string(element));
      return graph_.add(Operation("sizes", {{"values", Shape{size}}, {"shape", Shape{}}, {"type", type}}), {});
    }
    Tensor number = Tensor::of_integers(element, {}, std::array{size.constant_part()});
    if (!is_float(element) && number.real_at(0) != static_cast<double>(size.constant_part())) {
      throw Error(to_string(size) + " is no value of type " + std::string(to_string(element)));
    }
    return graph_.add_constant({}, std::move(number));
  }

  Graph& graph_;
  const Term& term_;
  const Substitution& products_;
  std::map<std::pair<std::size_t, ElementType>, ValueId> values_;
};

/// Tells -0.0 from 0.0, which are equal.
bool is_negative_real(const Term::Node& node) {
  const auto* real = std::get_if<double>(&node);
  return real != nullptr && std::signbit(*real);
}

/// How a term writes `value` if it is a plain scalar.
std::optional<Term::Node> scalar_node(const Graph& graph, const Value& value) {
  if (value.type.rank() != 0) return std::nullopt;
  if (value.kind == ValueKind::result) {
    const Operation& operation = graph[value.producer].operation;
    return operation.is("sizes") ? std::optional<Term::Node>(operation.sizes("values").front()) : std::nullopt;
  }
  if (value.kind != ValueKind::constant || !value.name.empty()) return std::nullopt;
  if (!is_float(value.type.element)) return Size(value.data->integer_at(0));
  const double real = value.data->real_at(0);
  const bool is_whole = real == std::trunc(real) && std::abs(real) < 0x1p53 && !(real == 0 && std::signbit(real));
  return is_whole ? Term::Node(Size(static_cast<std::int64_t>(real))) : Term::Node(real);
}

}  // namespace

std::size_t TermBuilder::add(Term::Node node) {
  const std::size_t hash = hash_of(node);
  for (auto [at, end] = positions_by_hash_.equal_range(hash); at != end; ++at) {
    if (term_.nodes[at->second] == node && is_negative_real(term_.nodes[at->second]) == is_negative_real(node))
      return at->second;
  }
  term_.nodes.push_back(std::move(node));
  return positions_by_hash_.emplace(hash, term_.nodes.size() - 1)->second;
}

const Operation& several_outputs() {
  // All elements in a row, so that whatever evaluates one term evaluates these.
  const auto define = [](Definition& d, const Operation&) {
    std::vector<StepId> rows;
    for (std::size_t i = 0; i < d.operand_count(); ++i) {
      const StepId row = d.reshape(Definition::operand(i), {product(d.shape(Definition::operand(i)))});
      rows.push_back(d.element(row) == ElementType::f64 ? row : d.cast(row, ElementType::f64));
    }
    return d.concat(std::move(rows), 0);
  };
  static const Operator op{"outputs", 2, any_count, {}, define};
  static const Operation operation(op);
  return operation;
}

std::vector<Term> outputs_of(const Term& term) {
  const auto* root = std::get_if<Term::Call>(&term.nodes.back());
  if (root == nullptr || root->operation != several_outputs()) return {term};
  std::vector<Term> outputs;
  for (const std::size_t operand : root->operands) outputs.push_back(subterm(term, operand));
  return outputs;
}

Term subterm(const Term& term, std::size_t root, bool share) {
  TermBuilder builder;
  Term tree;
  std::vector<std::optional<std::size_t>> copies(term.nodes.size());
  // Each node on the way down, with the copies of the operands that are done.
  std::vector<std::pair<std::size_t, std::vector<std::size_t>>> path(1, {root, {}});
  while (!path.empty()) {
    auto& [position, operands] = path.back();
    const auto* call = std::get_if<Term::Call>(&term.nodes[position]);
    std::optional<std::size_t>& copy = copies[position];
    if (!(share && copy)) {
      if (call != nullptr && operands.size() < call->operands.size()) {
        path.push_back({call->operands[operands.size()], {}});
        continue;
      }
      Term::Node node = call != nullptr ? Term::Call{call->operation, std::move(operands)} : term.nodes[position];
      if (!share) tree.nodes.push_back(node);
      copy = share ? builder.add(std::move(node)) : tree.nodes.size() - 1;
    }
    path.pop_back();
    if (!path.empty()) path.back().second.push_back(*copy);
  }
  return share ? builder.take() : tree;
}

std::vector<std::string> starred_names(const Declarations& declarations) {
  std::vector<std::string> names;
  for (const Declaration& declaration : declarations) {
    for (const Size& size : declaration.shape) {
      const std::optional<std::string_view> name = unstarred(size);
      if (name && std::ranges::find(names, *name) == names.end()) names.emplace_back(*name);
    }
  }
  return names;
}

Substitution star_products(const StarAxes& stars) {
  Substitution products;
  for (const auto& [name, axes] : stars) products.emplace(name, product(axes));
  return products;
}

Shape expand_stars(const Shape& shape, const StarAxes& stars) {
  if (stars.empty()) return shape;
  const Substitution products = star_products(stars);
  Shape expanded;
  for (const Size& size : shape) {
    const std::optional<std::string_view> name = unstarred(size);
    if (const auto found = name ? stars.find(*name) : stars.end(); found != stars.end()) {
      expanded.insert(expanded.end(), found->second.begin(), found->second.end());
    } else {
      expanded.push_back(substitute(size, products));
    }
  }
  return expanded;
}

ValueId add_term(Graph& graph, const Term& term, const std::function<ValueId(const std::string&)>& lookup,
                 ElementType element, const StarAxes& stars) {
  const Substitution products = star_products(stars);
  Scalars scalars(graph, term, products);
  std::vector<ValueId> values(term.nodes.size());  // Scalars stay invalid: their type depends on their user.
  for (std::size_t position = 0; position < term.nodes.size(); ++position) {
    if (const auto* variable = std::get_if<Term::Variable>(&term.nodes[position])) {
      values[position] = lookup(variable->name);
    } else if (const auto* call = std::get_if<Term::Call>(&term.nodes[position])) {
      const std::size_t index_operand = call->operation.op().index_operand;
      ElementType siblings = element;
      for (std::size_t i = 0; i < call->operands.size(); ++i) {
        const ValueId operand = values[call->operands[i]];
        if (!operand.valid() || i == index_operand || graph[operand].type.element == ElementType::boolean) continue;
        siblings = graph[operand].type.element;
      }
      std::vector<ValueId> operands;
      for (const std::size_t operand : call->operands) {
        const ElementType own = operands.size() == index_operand ? ElementType::i64 : siblings;
        operands.push_back(values[operand].valid() ? values[operand] : scalars.get(operand, own));
      }
      values[position] = graph.add(stars.empty() ? call->operation : expand_stars(call->operation, stars, products),
                                   std::move(operands));
    }
  }
  return values.back().valid() ? values.back() : scalars.get(values.size() - 1, element);
}

Term term_of(const Graph& graph, ValueId root) {
  TermBuilder builder;
  std::unordered_map<ValueId, std::size_t> positions;
  std::vector<ValueId> pending{root};
  while (!pending.empty()) {
    const ValueId id = pending.back();
    const Value& value = graph[id];
    if (positions.contains(id)) {
      pending.pop_back();
    } else if (std::optional<Term::Node> scalar = scalar_node(graph, value)) {
      positions[id] = builder.add(std::move(*scalar));
    } else if (value.kind != ValueKind::result) {
      positions[id] = builder.add(Term::Variable{value.name});
    } else {
      const Node& node = graph[value.producer];
      const auto missing = std::ranges::find_if(node.operands, [&](ValueId x) { return !positions.contains(x); });
      if (missing != node.operands.end()) {
        pending.push_back(*missing);
        continue;
      }
      Term::Call call{node.operation, {}};
      for (const ValueId operand : node.operands) call.operands.push_back(positions[operand]);
      positions[id] = builder.add(std::move(call));
    }
  }
  return builder.take();
}

}  // namespace tautomer::ir
