#include "enumerate.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <tuple>

#include "parallel.hpp"
#include "ranks.hpp"
#include "tautomer/support/random.hpp"

// Each candidate is made by its larger operand, its major. A major is evaluated afresh from its term, which its
// many candidates pay for, so samples are kept only for the few classes of half the level or less.
namespace tautomer::synth {
namespace {

using Operands = std::array<ClassId, 2>;

/// `major` and the classes of its subterms that are no leaves.
std::vector<ClassId> subterms(const Bank& bank, ClassId major) {
  std::vector<ClassId> found;
  if (bank[major].level != 0) found.push_back(major);
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const ClassId child : bank[found[next]].best.children()) {
      if (bank[child].level != 0 && std::ranges::count(found, child) == 0) found.push_back(child);
    }
  }
  return found;
}

std::vector<ClassId> majors(const Bank& bank) {
  std::vector<ClassId> found;
  for (std::size_t level = (bank.level_count() - 1) / 2; level < bank.level_count(); ++level) {
    std::ranges::copy(bank.level(level), std::back_inserter(found));
  }
  return found;
}

template <class Visit>
void for_each_operands(const Bank& bank, ClassId major, const Visit& visit) {
  const std::size_t level = bank[major].level;
  const std::size_t rest = bank.level_count() - 1 - level;
  const std::vector<ClassId> shared = subterms(bank, major);
  const auto pair_with = [&](ClassId partner) {
    if (!bank[major].has_variable && !bank[partner].has_variable) return;
    // Two constants that meet do so within two operators. Further apart, they only multiply the terms.
    if (bank.level_count() > 2 && bank[major].has_constant && bank[partner].has_constant) return;
    visit(Operands{major, partner});
    if (bank[partner].level != level) visit(Operands{partner, major});
  };
  if (rest <= 1) visit(Operands{major, {}});
  if (rest == 0) std::ranges::for_each(shared, pair_with);
  if (rest > level) return;
  for (const ClassId partner : bank.level(rest)) {
    if (std::ranges::count(shared, partner) == 0) pair_with(partner);
  }
}

OperandShapes shapes_of(const Bank& bank, const Operands& operands) {
  return {bank[operands[0]].shape, operands[1].valid() ? bank[operands[1]].shape : ShapeId()};
}

/// Terms without variables are for constant folding. Only zeros in a variable's shape are kept, as a right side.
template <class Visit>
void for_each_move(const Bank& bank, const Operands& operands, const Visit& visit) {
  const bool is_constant = !operands[1].valid() && !bank[operands[0]].has_variable;
  if (is_constant && operands[0] != bank.constant(0)) return;
  for (const MoveId move : bank.moves().moves(shapes_of(bank, operands))) {
    if (!operands[1].valid() && bank[operands[0]].level + bank.moves()[move].weight != bank.level_count()) continue;
    const ir::Shape& result = bank.moves().shape(bank.moves()[move].result);
    if (!is_constant ||
        (!result.empty() && std::ranges::count(bank.workload().variables, result, &ir::Declaration::shape) != 0)) {
      visit(move);
    }
  }
}

using KnownValues = boost::unordered_flat_map<ClassId, Values>;

/// Evaluates classes and candidates, for one thread.
class Evaluator {
 public:
  Evaluator(const Bank& bank, const KnownValues& known) : bank_(bank), known_(known) {}

  /// The result lasts until `forget`. The depth is at most `max_term_ops`.
  const Values& values(ClassId id) {
    if (bank_[id].level == 0) return bank_.leaf_values(id);
    if (const auto entry = known_.find(id); entry != known_.end()) return entry->second;
    for (std::size_t index = 0; index < used_; ++index) {
      if (recent_[index].first == id) return recent_[index].second;
    }
    const Node& node = bank_[id].best;
    const Values& first = values(node.children().front());
    const Values& second = values(node.children().back());
    if (used_ == recent_.size()) recent_.emplace_back();
    auto& [owner, result] = recent_[used_++];
    owner = id;
    for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
      bank_.moves()[node.move].kernels[trial].run(first[trial], second[trial], scratch_, result[trial]);
    }
    return result;
  }

  void forget() { used_ = 0; }

  void add_candidates(ClassId major, std::vector<Candidate>& candidates) {
    forget();
    for_each_operands(bank_, major, [&](const Operands& operands) {
      const Values& first = values(operands[0]);
      const Values& second = operands[1].valid() ? values(operands[1]) : first;
      for_each_move(bank_, operands, [&](MoveId id) {
        const Move& move = bank_.moves()[id];
        std::uint64_t hash = move.result.index();
        for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
          hash = mix(hash, move.kernels[trial].fingerprint(first[trial], second[trial], scratch_));
        }
        candidates.push_back({.fingerprint = hash, .node = {id, operands}});
      });
    });
  }

 private:
  const Bank& bank_;
  const KnownValues& known_;
  std::deque<std::pair<ClassId, Values>> recent_;
  std::size_t used_ = 0;
  Samples scratch_;
};

KnownValues partner_values(const Bank& bank) {
  KnownValues known;
  Evaluator evaluator(bank, known);
  for (std::size_t level = 1; 2 * level < bank.level_count(); ++level) {
    for (const ClassId id : bank.level(level)) {
      evaluator.forget();
      known.emplace(id, evaluator.values(id));
    }
  }
  return known;
}

/// Sends each candidate to the rank that owns its fingerprint.
void deliver(const std::vector<std::vector<Candidate>>& made, Cluster& cluster, std::vector<Candidate>& owned) {
  std::vector<std::string> outgoing(cluster.size());
  for (const std::vector<Candidate>& part : made) {
    for (const Candidate& one : part) pack<Candidate>({&one, 1}, outgoing[one.fingerprint % cluster.size()]);
  }
  for (const std::string& bytes : cluster.exchange(std::move(outgoing))) unpack(bytes, owned);
}

/// Sorts in place: fingerprints are uniform, so halving their range a few times gives even tasks.
void sort_candidates(const Bank& bank, std::vector<Candidate>& candidates) {
  constexpr unsigned halvings = 6;
  std::vector<std::span<Candidate>> parts = {candidates};
  for (unsigned bit = 63; bit > 63 - halvings; --bit) {
    std::vector<std::span<Candidate>> halves(2 * parts.size());
    parallel_for(parts.size(), [&](std::size_t index) {
      const auto is_low = [&](const Candidate& one) { return ((one.fingerprint >> bit) & 1U) == 0; };
      const std::size_t high = std::ranges::partition(parts[index], is_low).size();
      halves[2 * index] = parts[index].first(parts[index].size() - high);
      halves[2 * index + 1] = parts[index].last(high);
    });
    parts = std::move(halves);
  }
  parallel_for(parts.size(), [&](std::size_t index) {
    std::ranges::sort(parts[index], [&](const Candidate& a, const Candidate& b) {
      if (a.fingerprint != b.fingerprint) return a.fingerprint < b.fingerprint;
      return std::tuple(bank.cost(a.node), a.node) < std::tuple(bank.cost(b.node), b.node);
    });
  });
}

}  // namespace

std::uint64_t plan_level(Bank& bank) {
  const std::vector<ClassId> all_majors = majors(bank);
  std::vector<OperandShapes> wanted;
  boost::unordered_flat_set<OperandShapes> seen;
  for (const ClassId major : all_majors) {
    for_each_operands(bank, major, [&](const Operands& operands) {
      if (seen.insert(shapes_of(bank, operands)).second) wanted.push_back(shapes_of(bank, operands));
    });
  }
  bank.moves().prepare(wanted);

  std::uint64_t count = 0;
  for (const ClassId major : all_majors) {
    for_each_operands(bank, major,
                      [&](const Operands& operands) { for_each_move(bank, operands, [&](MoveId) { ++count; }); });
  }
  return count;
}

std::vector<Candidate> enumerate_level(const Bank& bank, std::uint64_t planned, Cluster& cluster,
                                       const std::function<bool(double)>& proceed) {
  constexpr std::size_t majors_per_task = 32;
  constexpr std::size_t tasks_per_wave = 256;
  const std::vector<ClassId> all_majors = majors(bank);
  const KnownValues known = partner_values(bank);
  const std::size_t wave = majors_per_task * tasks_per_wave * cluster.size();

  std::vector<Candidate> owned;
  // Shares are uneven, since a class goes to one rank whole.
  owned.reserve(cluster.size() == 1 ? planned : planned / cluster.size() + planned / cluster.size() / 8);
  for (std::size_t start = 0; start < all_majors.size(); start += wave) {
    if (!proceed(static_cast<double>(start) / static_cast<double>(all_majors.size()))) return {};
    std::vector<std::vector<Candidate>> made(tasks_per_wave);
    parallel_for(tasks_per_wave, [&](std::size_t task) {
      Evaluator evaluator(bank, known);
      const std::size_t first = start + (task * cluster.size() + cluster.rank()) * majors_per_task;
      for (std::size_t major = first; major < std::min(first + majors_per_task, all_majors.size()); ++major) {
        evaluator.add_candidates(all_majors[major], made[task]);
      }
    });
    deliver(made, cluster, owned);
  }
  sort_candidates(bank, owned);
  return owned;
}

}  // namespace tautomer::synth
