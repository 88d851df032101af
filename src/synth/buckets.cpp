#include "buckets.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>

#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

/// Stands for the bucket's class of smaller terms, as a member and as its group.
constexpr std::uint32_t home_member = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t task_size = 1024;

using Classes = boost::container::small_vector<ClassId, 16>;

/// What the order of conjectures needs to know of one side.
struct SideSummary {
  /// A shared subterm counts at each use.
  std::uint64_t operators = 0;
  std::uint64_t depth = 0;
  std::uint64_t constants = 0;
  /// Grows with ranks and axes of size 1.
  std::uint64_t axes = 0;
  std::uint64_t heads = 0;
  /// In the order of their first use.
  Classes variables;
  bool repeats = false;

  /// The depth is at most `max_term_ops`.
  void add(const TermStore& store, const Node& node, std::uint64_t level = 0) {
    depth = std::max(depth, level);
    if (node.production.valid()) {
      const Production& production = store.grammar()[node.production];
      const std::span<const GenericSize> shape = store.grammar().generic(production.result);
      operators += production.weight;
      axes += shape.size() + 2 * static_cast<std::size_t>(std::ranges::count(shape, 1));
      heads += mix(production.head);
      for (const ClassId child : node.children()) add(store, store[child].best, level + 1);
    } else if (!store[node.operands[0]].has_variable) {
      ++constants;
    } else if (std::ranges::count(variables, node.operands[0]) != 0) {
      repeats = true;
    } else {
      variables.push_back(node.operands[0]);
    }
  }
};

/// Empty if the workload wants no rule of this form.
std::optional<std::uint64_t> priority_of(const TermStore& store, const SideSummary& a, const SideSummary& b) {
  const Workload& workload = store.workload();
  const std::size_t most_operators = workload.max_rule_ops.value_or(2 * store.level_count());
  const std::uint64_t repeating_sides = (a.repeats ? 1 : 0) + (b.repeats ? 1 : 0);
  if (repeating_sides > workload.repeating_sides || a.operators + b.operators > most_operators) return {};
  const std::array<std::uint64_t, 8> criteria = {a.operators + b.operators,
                                                 std::max(a.depth, b.depth),
                                                 repeating_sides,
                                                 a.constants + b.constants,
                                                 a.variables == b.variables ? 0U : 1U,
                                                 a.axes + b.axes,
                                                 std::uint64_t{255} - a.variables.size() - b.variables.size()};
  std::uint64_t priority = 0;
  for (const std::uint64_t criterion : criteria) priority = priority << 8U | std::min<std::uint64_t>(criterion, 255);
  return priority;
}

}  // namespace

std::vector<Conjecture> choose_batch(const std::set<Conjecture>& conjectures, std::uint64_t open) {
  // A batch is tested against the same rules, so it should hold few conjectures that follow from each other.
  // But each costs a pass over the open buckets, so it must grow with them.
  const std::size_t most_families = std::max<std::size_t>(128, open / 32);
  const std::size_t taken_regardless = open / 128;
  const auto size_of = [](const Conjecture& conjecture) { return conjecture.priority >> 48U; };
  std::vector<Conjecture> batch;
  boost::unordered_flat_set<std::uint64_t> families;
  for (const Conjecture& conjecture : conjectures) {
    const bool is_wanted = batch.size() < taken_regardless;
    if (families.size() == most_families || (!is_wanted && size_of(conjecture) != size_of(*conjectures.begin()))) break;
    if (families.insert(conjecture.family).second || is_wanted) batch.push_back(conjecture);
  }
  return batch;
}

Buckets::Buckets(const TermStore& store, std::vector<Candidate> candidates, const RootRewriter& rewriter,
                 const Stop& stop)
    : store_(store), candidates_(std::move(candidates)), groups_(candidates_.size() + 1) {
  const std::size_t tasks = (candidates_.size() + task_size - 1) / task_size;
  std::vector<std::vector<Bucket>> found(tasks);
  std::vector<std::uint64_t> fresh(tasks);
  parallel_for(tasks, [&](std::size_t task) {
    if (stop.requested()) return;
    // A task owns the buckets that start within it.
    for (std::size_t first = task * task_size; first < std::min((task + 1) * task_size, candidates_.size()); ++first) {
      const std::uint64_t fingerprint = candidates_[first].fingerprint;
      if (first != 0 && candidates_[first - 1].fingerprint == fingerprint) continue;
      Bucket bucket{.first = first, .home = store.with_fingerprint(fingerprint)};
      for (std::size_t at = first; at < candidates_.size() && candidates_[at].fingerprint == fingerprint; ++at) {
        ++bucket.size;
      }
      if (!bucket.home.valid()) ++fresh[task];
      if ((!bucket.home.valid() && bucket.size == 1) || join_first_neighbours(bucket, rewriter)) continue;
      join_all_neighbours(bucket, rewriter);
      bucket.conjecture = propose(bucket);
      if (bucket.conjecture) found[task].push_back(bucket);
    }
  });
  for (std::size_t task = 0; task < tasks; ++task) {
    new_fingerprints_ += fresh[task];
    for (const Bucket& bucket : std::exchange(found[task], {})) {
      open_.push_back(bucket);
      conjectures_.insert(*bucket.conjecture);
    }
  }
}

void Buckets::apply(const RootRewriter& rewriter) {
  constexpr std::size_t buckets_per_task = 64;
  std::erase_if(open_, [](const Bucket& bucket) { return !bucket.conjecture; });
  std::vector<std::vector<std::pair<std::size_t, std::optional<Conjecture>>>> changes(
      (open_.size() + buckets_per_task - 1) / buckets_per_task);
  parallel_for(changes.size(), [&](std::size_t task) {
    for (std::size_t at = task * buckets_per_task; at < std::min((task + 1) * buckets_per_task, open_.size()); ++at) {
      if (join_all_neighbours(open_[at], rewriter)) changes[task].emplace_back(at, propose(open_[at]));
    }
  });
  for (const auto& part : changes) {
    for (const auto& [at, conjecture] : part) replace_conjecture(open_[at], conjecture);
  }
}

void Buckets::settle(const Conjecture& conjecture, bool holds) {
  const auto fingerprint_of = [&](const Bucket& bucket) { return candidates_[bucket.first].fingerprint; };
  const auto bucket = std::ranges::lower_bound(open_, conjecture.fingerprint, {}, fingerprint_of);
  if (bucket == open_.end() || fingerprint_of(*bucket) != conjecture.fingerprint) return;
  if (holds) {
    join(*bucket, conjecture.left_member, conjecture.right_member);
  } else {
    const std::uint32_t group = group_of(*bucket, conjecture.left_member);
    for (std::uint32_t member = 0; member < bucket->size; ++member) {
      if (group_of(*bucket, member) == group) ++candidates_[bucket->first + member].split;
    }
  }
  replace_conjecture(*bucket, propose(*bucket));
}

void Buckets::replace_conjecture(Bucket& bucket, const std::optional<Conjecture>& conjecture) {
  conjectures_.erase(*bucket.conjecture);
  bucket.conjecture = conjecture;
  if (conjecture) conjectures_.insert(*conjecture);
}

std::uint32_t Buckets::set_member(const Bucket& bucket, std::uint32_t member) {
  return member == home_member ? 0 : static_cast<std::uint32_t>(bucket.first + member + 1);
}

std::uint32_t Buckets::group_of(const Bucket& bucket, std::uint32_t member) {
  const std::uint32_t root = groups_.find(set_member(bucket, member));
  return root == 0 ? home_member : root - set_member(bucket, 0);
}

bool Buckets::join(const Bucket& bucket, std::uint32_t a, std::uint32_t b) {
  const auto split = [&](std::uint32_t group) {
    return group == home_member ? 0 : candidates_[bucket.first + group].split;
  };
  a = group_of(bucket, a);
  b = group_of(bucket, b);
  if (a == b || split(a) != split(b)) return false;
  groups_.unite(set_member(bucket, a), set_member(bucket, b));
  return true;
}

bool Buckets::join_first_neighbours(const Bucket& bucket, const RootRewriter& rewriter) {
  std::vector<std::pair<TermKey, std::uint32_t>> members;
  if (bucket.home.valid()) members.emplace_back(key_of(bucket.home), home_member);
  for (std::uint32_t member = 0; member < bucket.size; ++member) {
    members.emplace_back(key_of(candidates_[bucket.first + member].node), member);
  }
  std::ranges::sort(members);
  std::size_t groups = members.size();
  for (std::uint32_t member = bucket.size; member-- > 0 && groups > 1;) {
    rewriter.visit_neighbours(candidates_[bucket.first + member].node, [&](TermKey key) {
      const auto other = std::ranges::lower_bound(members, std::pair(key, 0U));
      const bool joined = other != members.end() && other->first == key && join(bucket, member, other->second);
      groups -= joined ? 1 : 0;
      return joined;
    });
  }
  return groups == 1;
}

bool Buckets::join_all_neighbours(const Bucket& bucket, const RootRewriter& rewriter) {
  // Members meet at each other, at the home class, or at a third term that both can be rewritten to.
  std::vector<std::pair<TermKey, std::uint32_t>> meetings;
  for (std::uint32_t member = 0; member < bucket.size; ++member) {
    rewriter.visit_neighbours(candidates_[bucket.first + member].node, [&](TermKey key) {
      meetings.emplace_back(key, member);
      return false;
    });
  }
  if (meetings.empty()) return false;
  if (bucket.home.valid()) meetings.emplace_back(key_of(bucket.home), home_member);
  for (std::uint32_t member = 0; member < bucket.size; ++member) {
    meetings.emplace_back(key_of(candidates_[bucket.first + member].node), member);
  }
  std::ranges::sort(meetings);
  bool changed = false;
  for (std::size_t at = 1; at < meetings.size(); ++at) {
    if (meetings[at - 1].first == meetings[at].first)
      changed |= join(bucket, meetings[at - 1].second, meetings[at].second);
  }
  return changed;
}

/// The cheapest few terms of the first few groups, the home group first.
std::vector<Buckets::Term> Buckets::sample_terms(const Bucket& bucket, std::uint32_t split) {
  constexpr std::ptrdiff_t most_per_group = 6;
  constexpr std::size_t most_groups = 8;
  std::vector<Term> terms;
  std::size_t groups = 0;
  const auto offer = [&](const Term& term) {
    const std::ptrdiff_t taken = std::ranges::count(terms, term.group, &Term::group);
    if (taken == most_per_group || (taken == 0 && groups == most_groups)) return;
    groups += taken == 0 ? 1 : 0;
    terms.push_back(term);
  };
  if (bucket.home.valid() && split == 0) {
    const TermStore::Class& home = store_[bucket.home];
    offer({home.best, home_member, home_member});
    for (const Node& node : home.smallest) {
      if (node != home.best) offer({node, home_member, home_member});
    }
  }
  for (std::uint32_t member = 0; member < bucket.size; ++member) {
    const Candidate& candidate = candidates_[bucket.first + member];
    const std::uint32_t group = group_of(bucket, member);
    if (candidate.split == split && group != home_member) offer({candidate.node, member, group});
  }
  return terms;
}

std::optional<Conjecture> Buckets::propose(const Bucket& bucket) {
  const std::span<const Candidate> members = std::span(candidates_).subspan(bucket.first, bucket.size);
  const std::uint32_t last_split = std::ranges::max(members, {}, &Candidate::split).split;
  std::optional<Conjecture> best;
  for (std::uint32_t split = 0; split <= last_split && !best; ++split) {
    const std::vector<Term> terms = sample_terms(bucket, split);
    std::vector<SideSummary> summaries(terms.size());
    for (std::size_t term = 0; term < terms.size(); ++term) summaries[term].add(store_, terms[term].node);
    for (std::size_t l = 0; l < terms.size(); ++l) {
      for (std::size_t r = 0; r < terms.size(); ++r) {
        const Term& left = terms[l];
        const Term& right = terms[r];
        // The right side is the one that stays if they are split.
        if (left.group == home_member || (right.group != home_member && right.group >= left.group)) continue;
        const std::optional<std::uint64_t> priority = priority_of(store_, summaries[l], summaries[r]);
        if (!priority || (best && best->priority <= *priority)) continue;
        best = {*priority,
                members[0].fingerprint,
                summaries[l].heads + summaries[r].heads,
                left.node,
                right.node,
                left.member,
                right.member};
      }
    }
  }
  return best;
}

}  // namespace tautomer::synth
