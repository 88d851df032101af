#include "tautomer/prove/prove.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "normal/size_cases.hpp"
#include "refute.hpp"
#include "solver.hpp"
#include "stars.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::prove {
namespace {

using rewrite::Identity;

/// The solver takes on starred names with at most this many axes.
constexpr std::size_t max_solver_rank = 2;
constexpr std::size_t max_printed = 1000;
/// Two of three axes each.
constexpr std::size_t max_permutations = 36;

std::vector<Claim> claims_at(const Identity& identity, const std::vector<std::vector<std::size_t>>& choices) {
  std::vector<Claim> claims;
  for (const std::vector<std::size_t>& ranks : choices) {
    for (std::vector<ir::Axes>& orders : rewrite::permutation_choices(identity, ranks, max_permutations))
      claims.push_back(make_claim(identity, ranks, std::move(orders)));
  }
  return claims;
}

std::vector<Claim> claims_by_rank(const Identity& identity) { return claims_at(identity, rank_choices(identity)); }

std::size_t greatest_rank(const Claim& claim) {
  return claim.star_ranks.empty() ? 0 : std::ranges::max(claim.star_ranks);
}

/// In the identity's own terms.
std::optional<Counterexample> named(std::optional<Counterexample> found, const Identity& identity) {
  if (!found) return found;
  std::vector<Counterexample::Variable> tensors;
  for (std::size_t i = 0; i < identity.shapes.size(); ++i) {
    const ir::Declaration& declared = identity.shapes[i];
    if (declared.kind == ir::Declaration::Kind::offset) --found->sizes[declared.name];
    if (declared.is_tensor() && i < found->variables.size())
      tensors.emplace_back(std::move(found->variables[i])).name = declared.name;
  }
  found->variables = std::move(tensors);
  return found;
}

/// For an identity that `holds_for_all_sizes` has not proved, and that evaluation has not refuted.
Verdict prove_bounded(const Identity& identity, std::vector<Claim> claims, const Stop& stop) {
  if (std::optional<std::vector<Claim>> enough = claims_for_all_ranks(identity)) return solve_bounded(*enough, stop);
  // Of several stars, only one at a time has had many axes.
  if (ir::starred_names(identity.shapes).size() > 1)
    claims = claims_at(identity, all_rank_choices(identity, max_solver_rank));
  if (claims.empty()) return {.detail = "it has too many starred names"};
  // Not all permutations of many axes are among the claims.
  const auto is_sampled = [](const Claim& claim) {
    return !claim.permutations.empty() && greatest_rank(claim) > max_solver_rank;
  };
  std::erase_if(claims, is_sampled);
  if (std::ranges::all_of(claims, holds_in_every_case)) {
    return {.outcome = Outcome::proved,
            .proof = rewrite::Proof::bounded,
            .detail = fmt::format("all sizes, with up to {} starred axes", greatest_rank(claims.back()))};
  }
  std::erase_if(claims, [](const Claim& claim) { return greatest_rank(claim) > max_solver_rank; });
  Verdict verdict = solve_bounded(claims, stop);
  if (verdict.outcome == Outcome::proved) verdict.detail += fmt::format(" and up to {} starred axes", max_solver_rank);
  return verdict;
}

bool output_holds(const Identity& identity) {
  const std::optional<std::vector<Claim>> claims = claims_for_all_ranks(identity);
  return claims && std::ranges::all_of(*claims, holds_in_every_case);
}

Verdict prove_output(const Identity& identity, const Options& options) {
  if (output_holds(identity)) {
    if ((identity.when.empty() && identity.given.empty()) ||
        std::ranges::any_of(claims_by_rank(identity), can_be_met)) {
      return {Outcome::proved, rewrite::Proof::all_sizes};
    }
    return {.detail = fmt::format("its condition holds at none of the {} tried",
                                  identity.given.empty() ? "sizes" : "sizes and values")};
  }
  std::vector<Claim> claims = claims_by_rank(identity);
  Refutation search = search_counterexample(claims);
  if (search.counterexample) return {Outcome::refuted, std::nullopt, named(std::move(search.counterexample), identity)};
  if (!search.tested && !identity.given.empty()) return {.detail = "its condition holds at none of the values tried"};
  Verdict verdict = options.use_solver ? prove_bounded(identity, std::move(claims), options.stop)
                                       : Verdict{.detail = "the normal forms differ, and the solver was not asked"};
  verdict.counterexample = named(std::move(verdict.counterexample), identity);
  if (verdict.outcome == Outcome::undecided && search.tested) verdict.proof = rewrite::Proof::tested;
  return verdict;
}

void name_output(Counterexample& counterexample, std::size_t output, std::size_t outputs) {
  if (outputs > 1) counterexample.fault = fmt::format("in output {}, {}", output + 1, counterexample.fault);
}

/// Nested lists, as NumPy reads them.
std::string tensor_text(const Counterexample::Variable& variable) {
  if (variable.values.empty()) return "[]";
  if (variable.values.size() > max_printed) return fmt::format("({} values)", variable.values.size());
  std::string text;
  for (std::size_t i = 0; i < variable.values.size(); ++i) {
    std::size_t opened = 0;
    for (std::size_t block = 1; opened < variable.extents.size(); ++opened) {
      block *= static_cast<std::size_t>(variable.extents[variable.extents.size() - 1 - opened]);
      if (i % block != 0) break;
    }
    if (i > 0) text.append(opened, ']') += ", ";
    text.append(opened, '[') += fmt::format("{}", variable.values[i]);
  }
  return text.append(variable.extents.size(), ']');
}

}  // namespace

bool holds_for_all_sizes(const Identity& identity) {
  return rewrite::has_several_outputs(identity) ? std::ranges::all_of(rewrite::each_output(identity), output_holds)
                                                : output_holds(identity);
}

std::optional<Counterexample> refute(const Identity& identity) {
  const std::vector<Identity> outputs = rewrite::each_output(identity);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    // Most rules are true, and proving one is quicker than a search that finds nothing.
    if (output_holds(outputs[i])) continue;
    if (std::optional<Counterexample> found =
            named(search_counterexample(claims_by_rank(outputs[i])).counterexample, identity)) {
      name_output(*found, i, outputs.size());
      return found;
    }
  }
  return std::nullopt;
}

Verdict prove(const Identity& identity, const Options& options) {
  const std::vector<Identity> outputs = rewrite::each_output(identity);
  std::optional<Verdict> weakest;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Verdict verdict = prove_output(outputs[i], options);
    if (verdict.counterexample) {
      name_output(*verdict.counterexample, i, outputs.size());
      return verdict;
    }
    if (!weakest || !verdict.proof || (weakest->proof && *verdict.proof > *weakest->proof))
      weakest = std::move(verdict);
  }
  return *weakest;
}

std::string to_string(const Counterexample& counterexample, const Identity& identity) {
  std::string sizes;
  const auto add_size = [&](const std::string& name, const std::string& value) {
    sizes += fmt::format("{}{} = {}", sizes.empty() ? "" : ", ", name, value);
  };
  ir::SizeValues plain = counterexample.sizes;
  for (const auto& [star, axes] : rewrite::instantiate(identity, counterexample.star_ranks).stars) {
    add_size("*" + star, ir::to_string(ir::to_shape(ir::evaluate(axes, counterexample.sizes))));
    for (const ir::Size& axis : axes) plain.erase(axis.as_symbol()->name());
  }
  for (const auto& [name, size] : plain) add_size(name, std::to_string(size));
  auto order = counterexample.permutations.begin();
  for (const ir::Declaration& declared : identity.shapes) {
    if (declared.kind == ir::Declaration::Kind::permutation && order != counterexample.permutations.end())
      add_size(declared.name, ir::to_string(ir::size_list(*order++)));
  }

  std::string text = sizes.empty() ? "" : sizes + "\n";
  for (const Counterexample::Variable& variable : counterexample.variables) {
    text += fmt::format("{} = {}\n", variable.name, tensor_text(variable));
  }
  return text + counterexample.fault + "\n";
}

std::string to_string(const Verdict& verdict, const Identity& identity) {
  if (verdict.counterexample) return "refuted\n" + to_string(*verdict.counterexample, identity);
  if (verdict.proof == rewrite::Proof::all_sizes) return "proved for all sizes\n";
  if (verdict.proof == rewrite::Proof::bounded) return fmt::format("proved at bounded sizes: {}\n", verdict.detail);
  return fmt::format("undecided: {}{}\n", verdict.proof ? "no test found a difference, but " : "", verdict.detail);
}

}  // namespace tautomer::prove
