#include "enumerate.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <tuple>

#include "ranks.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

// Each candidate is made by its largest operand, its major. A major is evaluated afresh from its term, which its
// many candidates pay for, so samples are kept only for the few classes of half the level or less.
namespace tautomer::synth {
namespace {

using Operands = std::array<ClassId, most_operands>;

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
  for (std::size_t level = (store.level_count() - 1) / std::max<std::size_t>(store.grammar().arity(), 2);
       level < store.level_count(); ++level) {
    std::ranges::copy(store.level(level), std::back_inserter(found));
  }
  return found;
}

/// With two partners that have `rest` operators between them. Of several largest operands, the first is the major.
template <class Visit>
void for_each_triple(const TermStore& store, ClassId major, std::size_t rest, const std::vector<ClassId>& shared,
                     const Visit& visit) {
  const std::size_t level = store[major].level;
  const auto partners = [&](std::size_t ops) {
    std::vector<ClassId> found = ops == 0 ? shared : std::vector<ClassId>();
    std::ranges::copy_if(store.level(ops), std::back_inserter(found),
                         [&](ClassId id) { return std::ranges::count(shared, id) == 0; });
    return found;
  };
  for (std::size_t ops = rest - std::min(rest, level); ops <= std::min(rest, level); ++ops) {
    const std::vector<ClassId> seconds = partners(rest - ops);
    for (const ClassId a : partners(ops)) {
      for (const ClassId b : seconds) {
        if (!store[major].has_variable && !store[a].has_variable && !store[b].has_variable) continue;
        visit(Operands{major, a, b});
        if (store[a].level != level) visit(Operands{a, major, b});
        if (store[a].level != level && store[b].level != level) visit(Operands{a, b, major});
      }
    }
  }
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
  if (store.grammar().arity() > 2) for_each_triple(store, major, rest, shared, visit);
  if (rest <= 1) visit(Operands{major});
  if (rest == 0) std::ranges::for_each(shared, pair_with);
  if (rest > level) return;
  for (const ClassId partner : store.level(rest)) {
    if (std::ranges::count(shared, partner) == 0) pair_with(partner);
  }
}

OperandTypes types_of(const TermStore& store, const Operands& operands) {
  OperandTypes types;
  for (std::size_t i = 0; i < operands.size() && operands[i].valid(); ++i) types[i] = store[operands[i]].type;
  return types;
}

/// Terms without variables are for constant folding. Only zeros in a variable's shape are kept, as a right side.
template <class Visit>
void for_each_move(const TermStore& store, const Operands& operands, const Visit& visit) {
  const auto has_subject = [&](ClassId id) { return id.valid() && store[id].has_subject; };
  const bool spells_out = store.workload().max_mentions == 1;
  if (spells_out && std::ranges::any_of(operands, has_subject)) return;
  const bool is_spelling = spells_out && store.level_count() > store.workload().max_smaller_side.value_or(max_term_ops);
  const bool is_constant = !operands[1].valid() && !store[operands[0]].has_variable;
  if (is_constant && operands[0] != store.constant(0)) return;
  for (const ProductionId production : store.grammar().productions(types_of(store, operands))) {
    if (!operands[1].valid() && store[operands[0]].level + store.grammar()[production].weight != store.level_count())
      continue;
    if (is_spelling && store.grammar()[production].is_subject) continue;
    const ir::Shape& result = store.grammar().type(store.grammar()[production].result).shape;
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
    const AtTrials operands = at_trials(node.operands);
    if (used_ == recent_.size()) recent_.emplace_back();
    auto& [owner, result] = recent_[used_++];
    owner = id;
    for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
      store_.grammar()[node.production].kernels[trial].run(operands[trial], scratch_, result[trial]);
    }
    return result;
  }

  void forget() { used_ = 0; }

  void add_candidates(ClassId major, std::vector<Candidate>& candidates) {
    forget();
    for_each_operands(store_, major, [&](const Operands& operands) {
      if (store_.grammar().productions(types_of(store_, operands)).empty()) return;
      const AtTrials samples = at_trials(operands);
      for_each_move(store_, operands, [&](ProductionId id) {
        const Production& production = store_.grammar()[id];
        std::uint64_t hash = production.result.index();
        for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
          const std::optional<std::uint64_t> part =
              production.kernels[trial].fingerprint(samples[trial], scratch_, store_.grammar().precision());
          if (!part) return;  // It is defined nowhere.
          hash = mix(hash, *part);
        }
        candidates.push_back({.fingerprint = hash, .node = {id, operands}});
      });
    });
  }

 private:
  using AtTrials = std::array<Kernel::Operands, fingerprint_trials>;

  AtTrials at_trials(const Operands& operands) {
    AtTrials samples{};
    for (std::size_t i = 0; i < operands.size() && operands[i].valid(); ++i) {
      const Values& all = values(operands[i]);
      for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) samples[trial][i] = all[trial].data();
    }
    return samples;
  }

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
  std::vector<OperandTypes> wanted;
  boost::unordered_flat_set<OperandTypes> seen;
  for (const ClassId major : all_majors) {
    for_each_operands(store, major, [&](const Operands& operands) {
      if (seen.insert(types_of(store, operands)).second) wanted.push_back(types_of(store, operands));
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
                                       const Stop& stop, const std::function<bool(double)>& proceed) {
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
      for (std::size_t major = first; major < std::min(first + majors_per_task, all_majors.size()) && !stop.requested();
           ++major) {
        evaluator.add_candidates(all_majors[major], made[task]);
      }
    });
    deliver(made, cluster, owned);
  }
  sort_candidates(store, owned);
  return owned;
}

}  // namespace tautomer::synth
