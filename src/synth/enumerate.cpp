#include "enumerate.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <tuple>

#include "ranks.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

// Each candidate is made by its larger operand, its major. A major is evaluated afresh from its term, which its
// many candidates pay for, so samples are kept only for the few classes of half the level or less.
namespace tautomer::synth {
namespace {

using Operands = std::array<ClassId, 2>;

/// `major` and the classes of its subterms that are no leaves.
std::vector<ClassId> subterms(const TermStore& store, ClassId major) {
  std::vector<ClassId> found;
  if (store[major].level != 0) found.push_back(major);
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const ClassId child : store[found[next]].best.children()) {
      if (store[child].level != 0 && std::ranges::count(found, child) == 0) found.push_back(child);
    }
  }
  return found;
}

std::vector<ClassId> majors(const TermStore& store) {
  std::vector<ClassId> found;
  for (std::size_t level = (store.level_count() - 1) / 2; level < store.level_count(); ++level) {
    std::ranges::copy(store.level(level), std::back_inserter(found));
  }
  return found;
}

template <class Visit>
void for_each_operands(const TermStore& store, ClassId major, const Visit& visit) {
  const std::size_t level = store[major].level;
  const std::size_t rest = store.level_count() - 1 - level;
  const std::vector<ClassId> shared = subterms(store, major);
  const auto pair_with = [&](ClassId partner) {
    if (!store[major].has_variable && !store[partner].has_variable) return;
    // Two constants that meet do so within two operators. Further apart, they only multiply the terms.
    if (store.level_count() > 2 && store[major].has_constant && store[partner].has_constant) return;
    visit(Operands{major, partner});
    if (store[partner].level != level) visit(Operands{partner, major});
  };
  if (rest <= 1) visit(Operands{major, {}});
  if (rest == 0) std::ranges::for_each(shared, pair_with);
  if (rest > level) return;
  for (const ClassId partner : store.level(rest)) {
    if (std::ranges::count(shared, partner) == 0) pair_with(partner);
  }
}

OperandShapes shapes_of(const TermStore& store, const Operands& operands) {
  return {store[operands[0]].shape, operands[1].valid() ? store[operands[1]].shape : ShapeId()};
}

/// Terms without variables are for constant folding. Only zeros in a variable's shape are kept, as a right side.
template <class Visit>
void for_each_move(const TermStore& store, const Operands& operands, const Visit& visit) {
  const bool is_constant = !operands[1].valid() && !store[operands[0]].has_variable;
  if (is_constant && operands[0] != store.constant(0)) return;
  for (const ProductionId production : store.grammar().productions(shapes_of(store, operands))) {
    if (!operands[1].valid() && store[operands[0]].level + store.grammar()[production].weight != store.level_count())
      continue;
    const ir::Shape& result = store.grammar().shape(store.grammar()[production].result);
    if (!is_constant ||
        (!result.empty() && std::ranges::count(store.workload().variables, result, &ir::Declaration::shape) != 0)) {
      visit(production);
    }
  }
}

using KnownValues = boost::unordered_flat_map<ClassId, Values>;

/// Evaluates classes and candidates, for one thread.
class SampleEvaluator {
 public:
  SampleEvaluator(const TermStore& store, const KnownValues& known) : store_(store), known_(known) {}

  /// The result lasts until `forget`. The depth is at most `max_term_ops`.
  const Values& values(ClassId id) {
    if (store_[id].level == 0) return store_.leaf_values(id);
    if (const auto entry = known_.find(id); entry != known_.end()) return entry->second;
    for (std::size_t index = 0; index < used_; ++index) {
      if (recent_[index].first == id) return recent_[index].second;
    }
    const Node& node = store_[id].best;
    const Values& first = values(node.children().front());
    const Values& second = values(node.children().back());
    if (used_ == recent_.size()) recent_.emplace_back();
    auto& [owner, result] = recent_[used_++];
    owner = id;
    for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
      store_.grammar()[node.production].kernels[trial].run(first[trial], second[trial], scratch_, result[trial]);
    }
    return result;
  }

  void forget() { used_ = 0; }

  void add_candidates(ClassId major, std::vector<Candidate>& candidates) {
    forget();
    for_each_operands(store_, major, [&](const Operands& operands) {
      const Values& first = values(operands[0]);
      const Values& second = operands[1].valid() ? values(operands[1]) : first;
      for_each_move(store_, operands, [&](ProductionId id) {
        const Production& production = store_.grammar()[id];
        std::uint64_t hash = production.result.index();
        for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
          hash = mix(hash, production.kernels[trial].fingerprint(first[trial], second[trial], scratch_));
        }
        candidates.push_back({.fingerprint = hash, .node = {id, operands}});
      });
    });
  }

 private:
  const TermStore& store_;
  const KnownValues& known_;
  std::deque<std::pair<ClassId, Values>> recent_;
  std::size_t used_ = 0;
  Samples scratch_;
};

KnownValues partner_values(const TermStore& store) {
  KnownValues known;
  SampleEvaluator evaluator(store, known);
  for (std::size_t level = 1; 2 * level < store.level_count(); ++level) {
    for (const ClassId id : store.level(level)) {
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
void sort_candidates(const TermStore& store, std::vector<Candidate>& candidates) {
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
      return std::tuple(store.cost(a.node), a.node) < std::tuple(store.cost(b.node), b.node);
    });
  });
}

}  // namespace

std::uint64_t plan_level(TermStore& store) {
  const std::vector<ClassId> all_majors = majors(store);
  std::vector<OperandShapes> wanted;
  boost::unordered_flat_set<OperandShapes> seen;
  for (const ClassId major : all_majors) {
    for_each_operands(store, major, [&](const Operands& operands) {
      if (seen.insert(shapes_of(store, operands)).second) wanted.push_back(shapes_of(store, operands));
    });
  }
  store.grammar().prepare(wanted);

  std::uint64_t count = 0;
  for (const ClassId major : all_majors) {
    for_each_operands(store, major, [&](const Operands& operands) {
      for_each_move(store, operands, [&](ProductionId) { ++count; });
    });
  }
  return count;
}

std::vector<Candidate> enumerate_level(const TermStore& store, std::uint64_t planned, Cluster& cluster,
                                       const std::function<bool(double)>& proceed) {
  constexpr std::size_t majors_per_task = 32;
  constexpr std::size_t tasks_per_wave = 256;
  const std::vector<ClassId> all_majors = majors(store);
  const KnownValues known = partner_values(store);
  const std::size_t wave = majors_per_task * tasks_per_wave * cluster.size();

  std::vector<Candidate> owned;
  // Shares are uneven, since a class goes to one rank whole.
  owned.reserve(cluster.size() == 1 ? planned : planned / cluster.size() + planned / cluster.size() / 8);
  for (std::size_t start = 0; start < all_majors.size(); start += wave) {
    if (!proceed(static_cast<double>(start) / static_cast<double>(all_majors.size()))) return {};
    std::vector<std::vector<Candidate>> made(tasks_per_wave);
    parallel_for(tasks_per_wave, [&](std::size_t task) {
      SampleEvaluator evaluator(store, known);
      const std::size_t first = start + (task * cluster.size() + cluster.rank()) * majors_per_task;
      for (std::size_t major = first; major < std::min(first + majors_per_task, all_majors.size()); ++major) {
        evaluator.add_candidates(all_majors[major], made[task]);
      }
    });
    deliver(made, cluster, owned);
  }
  sort_candidates(store, owned);
  return owned;
}

}  // namespace tautomer::synth
