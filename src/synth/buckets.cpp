#include "buckets.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>

#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

/// Enough to share the classes below them, and few enough for their e-graph to stay in the cache.
constexpr std::size_t candidates_per_sieve = 16384;

using Classes = boost::container::small_vector<ClassId, 16>;

/// What the order of conjectures needs to know of one side.
struct SideSummary {
  /// A shared subterm counts at each use.
  std::uint64_t operators = 0;
  std::uint64_t depth = 0;
  std::uint64_t constants = 0;
  std::uint64_t mentions = 0;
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
      const ir::Shape& shape = store.grammar().type(production.result).shape;
      operators += production.weight;
      mentions += production.is_subject ? 1 : 0;
      axes += shape.size() + 2 * static_cast<std::size_t>(std::ranges::count(shape, ir::Size(1)));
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
  if (std::min(a.operators, b.operators) > workload.max_smaller_side.value_or(most_operators)) return {};
  if (a.mentions + b.mentions > workload.max_mentions.value_or(most_operators)) return {};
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

bool has_subject(const TermStore& store, const Node& node) {
  return node.production.valid() &&
         (store.grammar()[node.production].is_subject ||
          std::ranges::any_of(node.children(), [&](ClassId id) { return store[id].has_subject; }));
}

/// A member of a group, or for the group of `home` one of its smallest terms.
struct GroupTerm {
  Node node;
  std::uint32_t member;
  std::uint32_t group;
  bool has_subject = false;
};

/// The cheapest few terms of the first few groups, the home group first.
std::vector<GroupTerm> sample_terms(const TermStore& store, const Bucket& bucket, std::uint32_t split) {
  constexpr std::ptrdiff_t most_per_group = 6;
  constexpr std::size_t most_groups = 8;
  std::vector<GroupTerm> terms;
  std::array<std::size_t, 2> groups{};
  const auto offer = [&](GroupTerm term) {
    term.has_subject = store.workload().subjects.empty() || has_subject(store, term.node);
    const std::ptrdiff_t taken = std::ranges::count(terms, term.group, &GroupTerm::group);
    std::size_t& alike = groups[term.has_subject ? 1 : 0];
    if (taken == most_per_group || (taken == 0 && alike == most_groups)) return;
    alike += taken == 0 ? 1 : 0;
    terms.push_back(term);
  };
  if (bucket.home.valid() && split == 0) {
    const TermStore::Class& home = store[bucket.home];
    offer({home.best, home_group, home_group});
    for (const Node& node : home.smallest) {
      if (node != home.best) offer({node, home_group, home_group});
    }
  }
  for (std::uint32_t member = 0; member < bucket.members.size(); ++member) {
    const Candidate& candidate = bucket.members[member];
    if (candidate.split == split && candidate.group != home_group) offer({candidate.node, member, candidate.group});
  }
  return terms;
}

std::optional<Conjecture> propose(const TermStore& store, const Bucket& bucket) {
  const std::uint32_t last_split = std::ranges::max(bucket.members, {}, &Candidate::split).split;
  std::optional<Conjecture> best;
  for (std::uint32_t split = 0; split <= last_split && !best; ++split) {
    const std::vector<GroupTerm> terms = sample_terms(store, bucket, split);
    std::vector<SideSummary> summaries(terms.size());
    for (std::size_t term = 0; term < terms.size(); ++term) summaries[term].add(store, terms[term].node);
    for (std::size_t l = 0; l < terms.size(); ++l) {
      for (std::size_t r = 0; r < terms.size(); ++r) {
        const GroupTerm& left = terms[l];
        const GroupTerm& right = terms[r];
        // The right side is the one that stays if they are split.
        if (left.group == home_group || (right.group != home_group && right.group >= left.group)) continue;
        const std::optional<std::uint64_t> priority = priority_of(store, summaries[l], summaries[r]);
        if (!priority || (best && best->priority <= *priority) || (!left.has_subject && !right.has_subject)) continue;
        best = {*priority,
                bucket.members[0].fingerprint,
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

/// False where the workload's bounds show at once that no conjecture can come of it.
bool may_teach(const TermStore& store, const Bucket& bucket) {
  const Workload& workload = store.workload();
  if (workload.outputs > 1) return false;
  const std::size_t least = bucket.home.valid() ? store[bucket.home].level : store.level_count();
  if ((!bucket.home.valid() && bucket.members.size() == 1) || least > workload.max_smaller_side.value_or(least))
    return false;
  if (least + store.level_count() > workload.max_rule_ops.value_or(2 * store.level_count())) return false;
  const auto is_subject = [&](const Node& node) { return has_subject(store, node); };
  return workload.subjects.empty() || std::ranges::any_of(bucket.members, is_subject, &Candidate::node) ||
         (bucket.home.valid() && std::ranges::any_of(store[bucket.home].smallest, is_subject));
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

Buckets::Buckets(const TermStore& store, std::vector<Candidate> candidates, const rewrite::TensorRules& rules,
                 std::size_t shares, const Stop& stop)
    : store_(store), candidates_(std::move(candidates)) {
  const std::size_t tasks = (candidates_.size() + candidates_per_sieve - 1) / candidates_per_sieve;
  std::vector<std::vector<Open>> found(tasks);
  std::vector<std::uint64_t> fresh(tasks);
  tbb::enumerable_thread_specific<Translation> translations(std::cref(store));
  parallel_for(tasks, [&](std::size_t task) {
    const std::size_t last = std::min((task + 1) * candidates_per_sieve, candidates_.size());
    if (!stop.requested())
      found[task] = sift(task * candidates_per_sieve, last, rules, translations.local(), fresh[task]);
  });
  for (std::size_t task = 0; task < tasks; ++task) {
    new_fingerprints_ += fresh[task];
    for (const Open& open : std::exchange(found[task], {})) conjectures_.insert(*open_.emplace_back(open).conjecture);
  }
  while (shares_.size() < shares) shares_.push_back(std::make_unique<Share>(store));
  load_sieves();
}

std::vector<Buckets::Open> Buckets::sift(std::size_t first, std::size_t last, const rewrite::TensorRules& rules,
                                         Translation& translation, std::uint64_t& fresh) {
  std::vector<Bucket> buckets;
  for (; first < last; ++first) {
    const std::uint64_t fingerprint = candidates_[first].fingerprint;
    if (first != 0 && candidates_[first - 1].fingerprint == fingerprint) continue;
    std::uint32_t size = 0;
    for (; first + size < candidates_.size() && candidates_[first + size].fingerprint == fingerprint; ++size)
      candidates_[first + size].group = size;
    const Bucket bucket{std::span(candidates_).subspan(first, size), store_.with_fingerprint(fingerprint)};
    if (!bucket.home.valid()) ++fresh;
    if (may_teach(store_, bucket)) buckets.push_back(bucket);
  }
  Sieve sieve(store_, translation, buckets);
  sieve.apply(rules);
  std::vector<Open> open;
  for (std::size_t at = 0; at < buckets.size(); ++at) {
    if (sieve.is_closed(at)) continue;
    if (const std::optional<Conjecture> conjecture = propose(store_, buckets[at]))
      open.push_back({buckets[at], conjecture});
  }
  return open;
}

void Buckets::load_sieves() {
  std::erase_if(open_, [](const Open& open) { return !open.conjecture; });
  parallel_for(shares_.size(), [&](std::size_t index) {
    Share& share = *shares_[index];
    share.first = open_.size() * index / shares_.size();
    std::vector<Bucket> buckets;
    for (std::size_t at = share.first; at < open_.size() * (index + 1) / shares_.size(); ++at)
      buckets.push_back(open_[at].bucket);
    share.sieve.emplace(store_, share.translation, std::move(buckets));
  });
}

void Buckets::apply(const rewrite::TensorRules& rules) {
  if (3 * conjectures_.size() < 2 * open_.size()) load_sieves();
  std::vector<std::vector<std::pair<std::size_t, std::optional<Conjecture>>>> changes(shares_.size());
  parallel_for(shares_.size(), [&](std::size_t index) {
    Share& share = *shares_[index];
    for (const std::size_t at : share.sieve->apply(rules))
      changes[index].emplace_back(at, propose(store_, open_[share.first + at].bucket));
  });
  for (std::size_t index = 0; index < shares_.size(); ++index) {
    for (const auto& [at, conjecture] : changes[index]) replace_conjecture(*shares_[index], at, conjecture);
  }
}

void Buckets::settle(const Conjecture& conjecture, bool holds) {
  const auto fingerprint_of = [](const Open& open) { return open.bucket.members.front().fingerprint; };
  const auto open = std::ranges::lower_bound(open_, conjecture.fingerprint, {}, fingerprint_of);
  if (open == open_.end() || fingerprint_of(*open) != conjecture.fingerprint) return;
  const auto position = static_cast<std::size_t>(open - open_.begin());
  Share& share =
      **std::prev(std::ranges::upper_bound(shares_, position, {}, [](const auto& one) { return one->first; }));
  if (holds) {
    share.sieve->merge(position - share.first, conjecture.left_member, conjecture.right_member);
  } else {
    const std::uint32_t group = open->bucket.members[conjecture.left_member].group;
    for (Candidate& member : open->bucket.members) member.split += member.group == group ? 1 : 0;
  }
  replace_conjecture(share, position - share.first, propose(store_, open->bucket));
}

void Buckets::replace_conjecture(Share& share, std::size_t position, const std::optional<Conjecture>& conjecture) {
  std::optional<Conjecture>& current = open_[share.first + position].conjecture;
  conjectures_.erase(*current);
  current = conjecture;
  conjecture ? void(conjectures_.insert(*conjecture)) : share.sieve->close(position);
}

}  // namespace tautomer::synth
