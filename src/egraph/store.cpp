#include "store.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "tautomer/support/error.hpp"

namespace tautomer::egraph {
namespace {

/// A sweep of the table draws one more level of consequences, and is far cheaper than listing each class's parents.
/// Only a cascade that outlasts this many is followed through such lists.
constexpr int sweeps_before_cascade = 6;

void keep_distinct_roots(std::vector<ClassId>& ids, const ClassSets& sets) {
  for (ClassId& id : ids) id = sets.find(id);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

std::size_t Store::memory() const {
  return table_.memory() + sets_.memory() + index_.memory() + (history_ ? history_->memory() : 0);
}

void Store::enable_history() {
  assert(sets_.size() == 0 && "explanations must be enabled before anything is added");
  history_ = std::make_unique<History>();
}

void Store::attach(std::unique_ptr<AnalysisBase> analysis) {
  assert(sets_.size() == 0 && !analysis_ && "the one analysis must be attached before anything is added");
  analysis_ = std::move(analysis);
}

void Store::set_owner(EGraph& graph) {
  if (analysis_) analysis_->graph_ = &graph;
}

ClassId Store::next_id() const {
  if (sets_.size() >= id_limit || table_.pool().size() >= id_limit / 2) throw Error("the e-graph has run out of ids");
  return ClassId(sets_.size());
}

ClassId Store::create(const Row* slot, const Node& node) {
  const ClassId id = next_id();
  if (analysis_) {
    analysis_->create(id, node);
    to_modify_.push_back(id);
  }
  sets_.add();
  ++class_count_;
  insert(slot, node, id);
  return id;
}

void Store::unite(ClassId kept, ClassId lost) {
  if (analysis_ && analysis_->unite(kept, lost)) announce(kept);
  sets_.link(kept, lost);
  --class_count_;
  ++changes_;
  ++pending_merges_;
  index_is_stale_ = true;
}

ClassId Store::name_term(TermId term, ClassId id) {
  if (!history_->id_of(term).valid()) {
    history_->bind(next_id(), term);
    sets_.add_to(sets_.find(id));
  }
  return history_->id_of(term);
}

void Store::announce(ClassId id) {
  data_changed_.push_back(id);
  ++changes_;
}

void Store::repair(ThreadPool& workers) {
  Buffer<std::pair<ClassId, ClassId>> congruent;
  for (int sweep = 1; pending_merges_ != 0; ++sweep) {
    pending_merges_ = 0;
    congruent.clear();
    sets_.flatten();
    table_.canonicalize(sets_, congruent, workers);
    if (sweep >= sweeps_before_cascade && !congruent.empty()) {
      follow_cascade(congruent, workers);
    } else {
      for (const auto& [a, b] : congruent) merge(a, b);
    }
  }
}

/// Makes the merges and all that follow from them. Renamed rows are inserted beside the stale ones, which the next
/// sweep drops.
void Store::follow_cascade(const Buffer<std::pair<ClassId, ClassId>>& congruent, ThreadPool& workers) {
  Index before;
  before.build(table_, sets_.size(), workers);
  const Uses uses(before, sets_.size());
  // A ring through the classes of `before` that are now one.
  std::vector<ClassId> next_part;
  while (next_part.size() < sets_.size()) next_part.emplace_back(next_part.size());

  std::vector<std::pair<ClassId, ClassId>> work(congruent.begin(), congruent.end());
  std::vector<ClassId> children;
  const auto rename = [&](std::uint32_t row) {
    children.clear();
    for (const ClassId child : before.node(row).children) children.push_back(sets_.find(child));
    const Node node{before.rows()[row].op, children};
    const Row* slot = table_.probe(node);
    if (slot->empty()) {
      table_.insert(slot, node, before.rows()[row].eclass());
    } else {
      work.emplace_back(slot->eclass(), before.rows()[row].eclass());
    }
  };
  while (!work.empty()) {
    const auto [kept, lost] = std::minmax({sets_.find(work.back().first), sets_.find(work.back().second)});
    work.pop_back();
    if (kept == lost) continue;
    unite(kept, lost);
    ClassId part = lost;
    do {
      std::ranges::for_each(uses.of(part), rename);
      part = next_part[part.index()];
    } while (part != lost);
    std::swap(next_part[kept.index()], next_part[lost.index()]);
  }
}

void Store::propagate_data() {
  const Uses uses(index_, sets_.size());
  while (!data_changed_.empty()) {
    std::vector<ClassId> changed = std::exchange(data_changed_, {});
    keep_distinct_roots(changed, sets_);
    for (const ClassId id : changed) {
      to_modify_.push_back(id);
      for (const std::uint32_t row : uses.of(id)) {
        const ClassId parent = index_.rows()[row].eclass();
        if (analysis_->absorb(parent, index_.node(row))) announce(parent);
      }
    }
  }
}

void Store::rebuild(EGraph& graph, ThreadPool& workers) {
  while (index_is_stale_ || !data_changed_.empty() || !to_modify_.empty()) {
    if (index_is_stale_) {
      repair(workers);
      index_.build(table_, sets_.size(), workers);
      index_is_stale_ = false;
    }
    if (!data_changed_.empty()) propagate_data();
    std::vector<ClassId> classes = std::exchange(to_modify_, {});
    keep_distinct_roots(classes, sets_);
    for (const ClassId id : classes) analysis_->modify(graph, sets_.find(id));
  }
}

}  // namespace tautomer::egraph
