#include "rules/contraction/sum_builder.hpp"

#include <algorithm>
#include <map>

#include "rules/contraction/emit.hpp"

namespace tautomer::optimize {
namespace {

using ir::Size;

/// Writes sums of products as operators, each product in its cheapest order at one point.
class SumBuilder {
 public:
  SumBuilder(const EGraphBuilder& builder, const LabelTable& labels, const SizePoint& point,
             const target::Target& target, ir::ElementType element, double most_elements)
      : builder_(builder),
        labels_(labels),
        emitter_(builder, labels, point, target, element),
        element_(element),
        most_elements_(most_elements) {
    for (Label label = 0; label < labels.count(); ++label) sizes_.push_back(std::max(1.0, emitter_.elements({label})));
  }

  /// The sum in a form that broadcasts to `layout`.
  Factor sum(const Sum& terms, const AxisLabels& layout) const {
    struct Part {
      Factor value;
      bool is_subtracted;
    };
    std::vector<Part> parts;
    for (Product term : terms) {
      const bool is_subtracted =
          terms.size() > 1 && term.numerator == -1 && (!parts.empty() || terms.back().numerator != -1);
      if (is_subtracted) term.numerator = 1;
      const Factor value = product(std::move(term), layout);
      if (!value.id.valid()) return {};
      parts.push_back({emitter_.align(value, layout), is_subtracted});
    }
    // Small terms are added first, so that few additions run at full size.
    std::ranges::stable_sort(parts, {},
                             [&](const Part& part) { return emitter_.elements(flattened(part.value.layout)); });
    const auto first_added = std::ranges::find(parts, false, &Part::is_subtracted);
    if (first_added == parts.end()) return {};
    std::rotate(parts.begin(), first_added, first_added + 1);
    ClassId total = parts.front().value.id;
    LabelGroup labels = flattened(parts.front().value.layout);
    for (const Part& part : std::span(parts).subspan(1)) {
      total = builder_.add(part.is_subtracted ? "sub" : "add",
                           {part.is_subtracted ? total : part.value.id, part.is_subtracted ? part.value.id : total});
      for (const Label label : flattened(part.value.layout)) labels.push_back(label);
    }
    if (!total.valid()) return {};
    const AxisLabels full = restricted(layout, labels);
    return {total, {full.end() - static_cast<std::ptrdiff_t>(builder_.shape(total).size()), full.end()}};
  }

  /// Joins the terms that differ only in factors known ahead of time, as `x*A + x*B` is `x*(A + B)`.
  /// Empty if there are none such.
  std::optional<Sum> with_weights_collected(const Sum& terms, const AxisLabels& layout) const {
    struct Like {
      Product late;
      Sum early;
    };
    std::vector<Like> groups;
    std::map<std::vector<std::size_t>, std::size_t> group_of;
    for (const Product& term : terms) {
      auto [late, early] = split_by_binding_time(term);
      const auto [entry, is_new] = group_of.try_emplace(pattern_of(late), groups.size());
      if (is_new) groups.push_back({late, {}});
      if (!rename(early, late.summed, groups[entry->second].late.summed)) return std::nullopt;
      groups[entry->second].early.push_back(std::move(early));
    }
    if (groups.size() == terms.size()) return std::nullopt;
    Sum merged;
    for (Like& group : groups) {
      Product& term = merged.emplace_back(std::move(group.late));
      if (group.early.size() == 1) {
        const Product& only = group.early.front();
        term.factors.insert(term.factors.end(), only.factors.begin(), only.factors.end());
        term.summed.insert(term.summed.end(), only.summed.begin(), only.summed.end());
        term.numerator = only.numerator;
        term.denominator = only.denominator;
        continue;
      }
      AxisLabels open;
      for (const Label label : term.summed) open.push_back({label});
      for (const Label label : flattened(layout)) open.push_back({label});
      LabelGroup used;
      for (const Product& early : group.early) {
        for (const Label label : labels_of(early.factors)) used.push_back(label);
      }
      std::erase_if(open, [&](const LabelGroup& axis) { return !contains(used, axis.front()); });
      if (!term.factors.emplace_back(sum(group.early, open)).id.valid()) return std::nullopt;
    }
    return merged;
  }

 private:
  /// The run-time factors with the labels that they sum, in order of appearance, and all the rest.
  std::pair<Product, Product> split_by_binding_time(const Product& term) const {
    Product late;
    Product early{{}, term.summed, term.numerator, term.denominator};
    for (const Factor& factor : term.factors)
      (builder_.is_known_early(factor.id) ? early : late).factors.push_back(factor);
    std::ranges::stable_sort(late.factors, {},
                             [&](const Factor& factor) { return builder_.graph().engine().find(factor.id); });
    for (const Label label : labels_of(late.factors)) {
      if (std::erase(early.summed, label) != 0) late.summed.push_back(label);
    }
    return {std::move(late), std::move(early)};
  }

  /// Equal for products that differ at most in the names of their summed labels.
  std::vector<std::size_t> pattern_of(const Product& late) const {
    std::vector<std::size_t> pattern;
    for (const Factor& factor : late.factors) {
      pattern.push_back(builder_.graph().engine().find(factor.id).index());
      for (const LabelGroup& group : factor.layout) {
        pattern.push_back(group.size());
        for (const Label label : group) {
          const auto position = static_cast<std::size_t>(std::ranges::find(late.summed, label) - late.summed.begin());
          pattern.push_back(position < late.summed.size() ? labels_.count() + position : label);
        }
      }
    }
    return pattern;
  }

  /// Gives `early` the labels `to` in place of `from`. False if their sizes differ, or it already sums over one of
  /// them.
  bool rename(Product& early, const LabelGroup& from, const LabelGroup& to) const {
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (labels_.size(from[i]) != labels_.size(to[i]) || contains(early.summed, to[i])) return false;
    }
    for (Factor& factor : early.factors) {
      for (LabelGroup& group : factor.layout) {
        for (Label& label : group) {
          if (const auto at = std::ranges::find(from, label); at != from.end())
            label = to[static_cast<std::size_t>(at - from.begin())];
        }
      }
    }
    return true;
  }

  /// Does the sums that involve at most one factor, which are never better left for later.
  void sum_private_labels(Product& term) const {
    std::vector<std::size_t> holders(labels_.count());
    for (const Label label : labels_of(term.factors)) ++holders[label];
    for (const Label label : term.summed) term.numerator *= holders[label] == 0 ? labels_.size(label) : 1;
    if (const std::optional<Size> whole = exact_quotient(term.numerator, term.denominator)) {
      term.numerator = *whole;
      term.denominator = 1;
    } else if (const std::optional<Size> rest = exact_quotient(term.denominator, term.numerator)) {
      term.numerator = 1;
      term.denominator = *rest;
    }
    for (Factor& factor : term.factors) {
      LabelGroup own = flattened(factor.layout);
      std::erase_if(own, [&](Label label) { return holders[label] != 1 || !contains(term.summed, label); });
      if (own.empty()) continue;
      const std::optional<Size> rest = exact_quotient(term.denominator, labels_.size(own));
      if (rest) term.denominator = *rest;
      factor = emitter_.reduce(factor, own, rest.has_value());
    }
    std::erase_if(term.summed, [&](Label label) { return holders[label] < 2; });
  }

  /// The product of the coefficient and the factors without labels, which it takes out of `term`; nothing if it is 1.
  std::optional<Factor> take_scale(Product& term) const {
    std::vector<ClassId> scalars;
    const auto number = [&](const Size& size) { return builder_.add(rewrite::scalar_operation(size, element_), {}); };
    if (term.numerator != 1 || term.denominator != 1 || term.factors.empty()) {
      const ClassId top = number(term.numerator);
      scalars.push_back(term.denominator == 1 ? top : builder_.add("div", {top, number(term.denominator)}));
    }
    for (const Factor& factor : term.factors) {
      if (flattened(factor.layout).empty()) scalars.push_back(builder_.reshape(factor.id, {}));
    }
    std::erase_if(term.factors, [](const Factor& factor) { return flattened(factor.layout).empty(); });
    if (scalars.empty()) return std::nullopt;
    std::ranges::stable_partition(scalars, [&](ClassId id) { return id.valid() && builder_.is_known_early(id); });
    Factor scale{scalars.front(), {}};
    for (const ClassId id : std::span(scalars).subspan(1)) scale.id = builder_.add("mul", {scale.id, id});
    return scale;
  }

  /// Builds the contractions of `order`, with `scale` on the tensor numbered `scaled`. Returns all tensors by number.
  std::vector<Factor> contract_all(const Product& term, const ContractionOrder& order, const AxisLabels& goal,
                                   const std::optional<Factor>& scale, std::size_t scaled) const {
    std::vector<std::size_t> holders(labels_.count());
    for (const Label label : labels_of(term.factors)) ++holders[label];
    std::vector<Factor> tensors;
    const auto append = [&](const Factor& factor) {
      tensors.push_back(scale && tensors.size() == scaled
                            ? Factor{builder_.add("mul", {factor.id, scale->id}), factor.layout}
                            : factor);
    };
    std::ranges::for_each(term.factors, append);
    for (const auto& [left, right] : order) {
      const LabelGroup in_right = flattened(tensors[right].layout);
      LabelGroup over;
      for (const Label label : flattened(tensors[left].layout)) {
        if (contains(in_right, label) && --holders[label] == 1 && contains(term.summed, label)) over.push_back(label);
      }
      const bool is_last = tensors.size() + 1 == term.factors.size() + order.size();
      append(emitter_.contract(tensors[left], tensors[right], over, is_last ? std::optional(goal) : std::nullopt));
    }
    return tensors;
  }

  Factor product(Product term, const AxisLabels& layout) const {
    sum_private_labels(term);
    const std::optional<Factor> scale = take_scale(term);
    if (term.factors.empty()) return *scale;
    const auto is_built = [](const Factor& factor) { return factor.id.valid(); };
    if (!std::ranges::all_of(term.factors, is_built) || (scale && !is_built(*scale))) return {};

    OrderProblem problem{{}, flattened(layout), sizes_, emitter_.step_costs(), most_elements_};
    for (const Factor& factor : term.factors)
      problem.operands.push_back({flattened(factor.layout), builder_.is_known_early(factor.id)});
    const ContractionOrder order = term.factors.size() == 2 ? ContractionOrder{{0, 1}} : cheapest_order(problem);
    const AxisLabels goal = restricted(layout, labels_of(term.factors));
    const std::vector<Factor> tensors = contract_all(term, order, goal, std::nullopt, 0);
    if (!scale || !is_built(tensors.back())) return tensors.back();
    const auto price = [&](const Factor& tensor) {
      const bool is_free = builder_.is_known_early(tensor.id) && builder_.is_known_early(scale->id);
      return std::pair(!is_free, emitter_.elements(flattened(tensor.layout)));
    };
    const auto cheapest = std::ranges::min_element(tensors, {}, price);
    return contract_all(term, order, goal, scale, static_cast<std::size_t>(cheapest - tensors.begin())).back();
  }

  const EGraphBuilder& builder_;
  const LabelTable& labels_;
  Emitter emitter_;
  ir::ElementType element_;
  double most_elements_;
  std::vector<double> sizes_;
};

}  // namespace

std::vector<ClassId> build_sum(const EGraphBuilder& builder, const EinsumSum& sum, const ir::Type& type,
                               const SizePoint& point, const target::Target& target, double most_elements) {
  const SumBuilder sums(builder, sum.labels, point, target, type.element, most_elements);
  std::vector<ClassId> forms;
  for (const std::optional<Sum>& terms :
       {std::optional(sum.terms), sums.with_weights_collected(sum.terms, sum.layout)}) {
    if (!terms) continue;
    // Terms are added along axes that each of them has whole or not at all.
    AxisLabels fine = sum.layout;
    for (const Product& term : *terms) fine = split_by(fine, labels_of(term.factors));
    ClassId total = sums.sum(*terms, fine).id;
    if (total.valid() && ir::product(builder.shape(total)) != ir::product(type.shape))
      total = builder.broadcast(total, sum.labels.shape(fine));
    if (const ClassId result = builder.reshape(total, type.shape); result.valid()) forms.push_back(result);
  }
  return forms;
}

}  // namespace tautomer::optimize
