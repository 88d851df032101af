#include "step_proof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/provable.hpp"

namespace tautomer::optimize {
namespace {

using Entries = std::vector<TermPool::Entry>;

/// The prover takes no more steps than a term of this many nodes has.
constexpr std::size_t most_nodes = 200;

/// Goes down while the two differ in one operand alone.
void find_difference(const Entries& entries, std::size_t& before, std::size_t& after) {
  while (entries[before].operation == entries[after].operation &&
         entries[before].operands.size() == entries[after].operands.size()) {
    std::set<std::pair<std::size_t, std::size_t>> differing;
    for (std::size_t i = 0; i < entries[before].operands.size(); ++i) {
      if (entries[before].operands[i] != entries[after].operands[i])
        differing.emplace(entries[before].operands[i], entries[after].operands[i]);
    }
    if (differing.size() != 1) return;
    std::tie(before, after) = *differing.begin();
  }
}

class StepClaim {
 public:
  StepClaim(const Entries& entries, const rewrite::TensorEGraph& tensors, std::size_t before, std::size_t after)
      : entries_(entries), tensors_(tensors), roots_{before, after} {}

  /// What both terms have is a variable, or with `whole` only the region's inputs are. Empty if it is too large.
  std::optional<rewrite::Identity> identity(bool whole) const {
    const auto never = [](std::size_t) { return false; };
    const std::array under{reached(entries_, {roots_[0]}, never), reached(entries_, {roots_[1]}, never)};
    const auto is_variable = [&](std::size_t at) {
      const bool is_shared = under[0][at] && under[1][at] && !entries_[at].operands.empty();
      return !entries_[at].operation.valid() || (is_shared && !whole);
    };
    rewrite::Identity identity;
    std::set<std::size_t> declared;
    for (const auto& [side, root] : {std::pair(&identity.lhs, roots_[0]), std::pair(&identity.rhs, roots_[1])}) {
      const std::vector<bool> is_used = reached(entries_, {root}, is_variable);
      std::vector<std::size_t> positions(root + 1);
      for (std::size_t at = 0; at <= root; ++at) {
        if (!is_used[at]) continue;
        if (side->nodes.size() == most_nodes) return std::nullopt;
        positions[at] = side->nodes.size();
        const ir::Type& type = tensors_.type(entries_[at].id);
        if (const std::optional<ir::Tensor> number =
                is_variable(at) ? tensors_.scalar(entries_[at].id) : std::nullopt) {
          side->nodes.emplace_back(ir::Term::Call{*rewrite::uniform_scalar(*number), {}});
        } else if (is_variable(at)) {
          side->nodes.emplace_back(ir::Term::Variable{fmt::format("v{}", at)});
          if (declared.insert(at).second)
            identity.shapes.push_back({.name = fmt::format("v{}", at), .shape = type.shape, .element = type.element});
        } else {
          ir::Term::Call call{tensors_.vocabulary()[entries_[at].operation], entries_[at].operands};
          for (std::size_t& operand : call.operands) operand = positions[operand];
          side->nodes.emplace_back(std::move(call));
        }
      }
    }
    return identity;
  }

 private:
  const Entries& entries_;
  const rewrite::TensorEGraph& tensors_;
  std::array<std::size_t, 2> roots_;
};

}  // namespace

bool prove_step(const TermPool& pool, const rewrite::TensorEGraph& tensors, std::size_t before, std::size_t after) {
  find_difference(pool.entries(), before, after);
  const StepClaim claim(pool.entries(), tensors, before, after);
  std::optional<rewrite::Identity> tried;
  // A computed rule may look at another form of an operand than the one in the term, so the operand's inside can
  // matter.
  for (const bool whole : {false, true}) {
    std::optional<rewrite::Identity> identity = claim.identity(whole);
    if (!identity || identity == tried) break;
    if (is_provable(*identity, SizeNaming::factors) || is_provable(*identity, SizeNaming::symbols)) return true;
    tried = std::move(identity);
  }
  return false;
}

}  // namespace tautomer::optimize
