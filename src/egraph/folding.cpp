#include "tautomer/egraph/folding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "number.hpp"
#include "store.hpp"

namespace tautomer::egraph {

ConstantFolding::ConstantFolding(Language& language, Numbers numbers, Reason reason)
    : language_(&language), numbers_(numbers), reason_(reason) {
  const auto read = [numbers](std::string_view name) {
    const bool is_wanted = numbers == Numbers::rational || name.find_first_of("./eE") == std::string_view::npos;
    return is_wanted ? read_number(name) : std::nullopt;
  };
  language.carry<Number>(read, write_number);
}

std::optional<Constant> ConstantFolding::make(Node node) {
  if (!std::ranges::all_of(node.children, [&](ClassId child) { return data(child).has_value(); })) return std::nullopt;
  Constant result;
  if (node.children.empty()) {
    const auto* number = language_->payload<Number>(node.op);
    if (number == nullptr) return std::nullopt;
    result.leaf = language_->leaf(*number);
  } else {
    boost::container::small_vector<const Number*, 4> operands;
    for (const ClassId child : node.children) operands.push_back(language_->payload<Number>(data(child)->leaf));
    // Another type of payload may have claimed a result's name.
    if (std::ranges::count(operands, nullptr) != 0) return std::nullopt;
    const auto [value, is_too_large] =
        evaluate(arithmetic_named(language_->name(node.op)), {operands.data(), operands.size()});
    has_overflowed_ |= is_too_large;
    if (!value || (numbers_ == Numbers::integer && !is_integer(*value))) return std::nullopt;
    result.leaf = language_->leaf(*value);
  }
  if (Store::of(graph()).history() == nullptr) return result;
  std::vector<Term> leaves;
  for (const ClassId child : node.children) leaves.push_back(Term::node(data(child)->leaf));
  result.calculation = static_cast<std::uint32_t>(calculations_.size());
  calculations_.push_back(Term::node(node.op, leaves));
  return result;
}

bool ConstantFolding::join(std::optional<Constant>& into, const std::optional<Constant>& from) {
  if (into && from && into->leaf != from->leaf) {
    throw Error(fmt::format("the rules contradict arithmetic: they make {} equal to {}",
                            quote(language_->name(into->leaf)), quote(language_->name(from->leaf))));
  }
  return !into && (into = from).has_value();
}

void ConstantFolding::modify(EGraph& graph, ClassId id) {
  const std::optional<Constant> constant = data(id);
  if (!constant) return;
  // The calculation joins the class by congruence, and an explanation then shows it as a step of its own.
  if (!calculations_.empty()) id = graph.add(Term(calculations_[constant->calculation]));
  graph.merge(id, graph.add(constant->leaf), reason_);
}

}  // namespace tautomer::egraph
