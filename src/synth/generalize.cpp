#include "generalize.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "attributes.hpp"
#include "grammar.hpp"
#include "samples.hpp"

namespace tautomer::synth {
namespace {

using ir::Size;

constexpr std::size_t sample_trials = 4;
/// The subsets of more uses than this are not tried.
constexpr std::size_t most_uses = 8;

bool is_plausible(const Identity& identity) {
  return is_applicable(identity) && holds_on_samples(identity, sample_trials);
}

struct Use {
  ir::Term Identity::* side;
  std::size_t node;
};

/// Replaces the uses of `part` in `subset` by a new variable.
Identity with_variable(Identity trees, const ir::Term& part, std::span<const Use> uses, unsigned subset) {
  const ir::Type type = type_of(trees, part, root_of(part));
  const std::string name = fresh_name(trees);
  trees.shapes.push_back({.name = name, .shape = type.shape, .element = type.element});
  for (std::size_t use = 0; use < uses.size(); ++use) {
    if ((subset >> use & 1U) != 0) (trees.*uses[use].side).nodes[uses[use].node] = ir::Term::Variable{name};
  }
  const bool declares_sizes = !std::ranges::all_of(trees.shapes, &ir::Declaration::is_tensor);
  return declares_sizes ? with_declared_sizes(normalized(std::move(trees))) : normalized(std::move(trees));
}

/// The sets of uses to try, as bits. A variable keeps its first use, and a subterm's uses all go together.
std::vector<unsigned> subsets_of(std::size_t uses, const ir::Term& part) {
  const unsigned all = (1U << uses) - 1;
  if (std::holds_alternative<ir::Term::Call>(part.nodes.back())) return {all};
  const unsigned step = std::holds_alternative<ir::Term::Variable>(part.nodes.back()) ? 2 : 1;
  std::vector<unsigned> subsets;
  for (unsigned subset = all + 1 - step; subset != 0; subset -= step) subsets.push_back(subset);
  return subsets;
}

std::optional<Identity> with_new_variable(const Identity& identity, std::size_t max_ops) {
  Identity trees = identity;
  std::vector<std::pair<ir::Term, Use>> parts;
  for (const auto side : {&Identity::lhs, &Identity::rhs}) {
    ir::Term& tree = trees.*side;
    tree = subterm(tree, root_of(tree), false);
    for (std::size_t node = 0; node < tree.nodes.size(); ++node)
      parts.emplace_back(subterm(tree, node), Use{side, node});
  }
  for (std::size_t node = root_of(identity.lhs); node-- > 0;) {
    const ir::Term part = subterm(identity.lhs, node);
    std::vector<Use> uses;
    for (const auto& [other, use] : parts) {
      if (other == part) uses.push_back(use);
    }
    if (uses.size() > most_uses) continue;
    for (const unsigned subset : subsets_of(uses.size(), part)) {
      Identity general = with_variable(trees, part, uses, subset);
      const std::size_t longest = std::max(operator_count(general.lhs), operator_count(general.rhs));
      if (longest <= max_ops && is_plausible(general)) return general;
    }
  }
  return std::nullopt;
}

/// Replaces some occurrences of one size by a new name.
class SizeChange {
 public:
  SizeChange(Size old_size, Size new_size) : old_(std::move(old_size)), new_(std::move(new_size)) {}

  /// The first is unchanged.
  std::vector<Size> of(const Size& size) const {
    if (old_.as_symbol() == nullptr) {
      const std::optional<Size> factor = ir::exact_quotient(size, old_);
      if (size == old_ || (factor && !old_.is_constant() && size != 0)) return {size, *factor * new_};
      if (old_.is_constant() || !ir::provably_at_most(old_, size, {})) return {size};
      return {size, size - old_ + new_};
    }
    std::vector<Size> sums = {0};
    for (const Size& summand : summands(size)) {
      const std::optional<Size> factor = ir::exact_quotient(summand, old_);
      std::vector<Size> longer;
      for (const Size& sum : sums) {
        for (const Size& next : {sum + summand, factor ? sum + *factor * new_ : sum + summand}) {
          if (std::ranges::count(longer, next) == 0) longer.push_back(next);
        }
      }
      sums = std::move(longer);
    }
    return sums;
  }

  std::vector<ir::Shape> of(const ir::Shape& sizes) const {
    constexpr std::size_t most_variants = 128;
    std::vector<ir::Shape> variants(1);
    for (const Size& size : sizes) {
      const std::vector<Size> options = of(size);
      std::vector<ir::Shape> longer;
      for (const ir::Shape& variant : variants) {
        for (const Size& option : options) {
          if (longer.size() == most_variants) break;
          longer.push_back(variant);
          longer.back().push_back(option);
        }
      }
      variants = std::move(longer);
    }
    return variants;
  }

  std::vector<ir::Operation> of(const ir::Operation& operation) const {
    std::vector<ir::Operation> variants;
    for (const ir::Shape& sizes : of(sizes_in(operation))) {
      auto next = sizes.begin();
      variants.push_back(ir::map_sizes(operation, [&](const Size&) { return *next++; }));
    }
    return variants;
  }

 private:
  Size old_;
  Size new_;
};

ir::Shape all_axes(const ir::Declarations& variables) {
  ir::Shape axes;
  for (const ir::Declaration& variable : variables) {
    if (variable.is_tensor()) std::ranges::copy(variable.shape, std::back_inserter(axes));
  }
  return axes;
}

std::optional<Identity> with_new_size(const Identity& identity, const Size& old_size) {
  const SizeChange change(old_size, Size::named(fresh_name(identity)));
  const std::vector<ir::Shape> variants = change.of(all_axes(identity.shapes));
  for (auto axes = variants.rbegin(); axes + 1 != variants.rend(); ++axes) {
    Identity general = identity;
    auto next = axes->begin();
    for (ir::Declaration& variable : general.shapes) {
      if (variable.is_tensor()) std::ranges::generate(variable.shape, [&] { return *next++; });
    }
    const ir::Symbol* name = old_size.as_symbol();
    if (name != nullptr && std::ranges::count(size_names(general.shapes), name->name()) == 0) continue;
    const auto of = [&](const ir::Operation& operation, const ir::Shape&) { return change.of(operation); };
    if (std::optional<Identity> fitted = fit_operations(std::move(general), of, is_plausible)) return fitted;
  }
  return std::nullopt;
}

/// Whole axes first, so that a sum or product is split only where the identity needs its parts.
std::optional<Identity> with_new_size(const Identity& identity) {
  // The numbers of a window belong with its attributes.
  bool has_windows = false;
  rewrite::for_each_operation(identity, [&](const ir::Operation& operation) {
    has_windows |=
        std::ranges::count(operation.op().attributes, ir::AttributeKind::lengths, &ir::AttributeSpec::kind) != 0;
  });
  ir::Shape tried;
  for (const Size& size : all_axes(identity.shapes)) {
    if (size.as_symbol() == nullptr && !(has_windows && size.is_constant()) && std::ranges::count(tried, size) == 0)
      tried.push_back(size);
  }
  for (const std::string& name : size_names(identity.shapes)) tried.push_back(Size::named(name));
  for (const Size& size : tried) {
    if (std::optional<Identity> general = with_new_size(identity, size)) return general;
  }
  return std::nullopt;
}

}  // namespace

Identity generalize(Identity identity, std::size_t max_ops) {
  constexpr int most_steps = 16;
  for (int step = 0; step < most_steps; ++step) {
    std::optional<Identity> general = with_new_variable(identity, max_ops);
    if (!general && !has_only_maps(identity)) general = with_new_size(identity);
    if (!general) break;
    identity = std::move(*general);
  }
  return identity;
}

}  // namespace tautomer::synth
