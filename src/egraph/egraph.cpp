#include "tautomer/egraph/egraph.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cassert>
#include <vector>

#include "store.hpp"
#include "tautomer/egraph/analysis.hpp"

namespace tautomer::egraph {
namespace {

using Ids = boost::container::small_vector<ClassId, 8>;

std::span<const ClassId> view(const Ids& ids) { return {ids.data(), ids.size()}; }

[[gnu::always_inline]] inline Ids canonical(const Store& store, std::span<const ClassId> ids) {
  Ids roots(ids.size(), boost::container::default_init);
  for (std::size_t at = 0; at < ids.size(); ++at) {
    assert(ids[at].index() < store.sets().size() && "the id is not of this e-graph");
    roots[at] = store.find(ids[at]);
  }
  return roots;
}

/// Finds a class for each node of a term in turn, and gives up where `class_of` does.
template <class ClassOf>
std::optional<ClassId> walk(const Term& term, std::span<const ClassId> bindings, const ClassOf& class_of) {
  assert(!term.empty());
  std::vector<ClassId> ids(term.size());
  Ids children;
  for (Term::Index node = 0; node < term.size(); ++node) {
    if (term.is_variable(node)) {
      assert(term.op(node) < bindings.size() && "a variable has no binding");
      ids[node] = bindings[term.op(node)];
      continue;
    }
    children.clear();
    for (const Term::Index child : term.children(node)) children.push_back(ids[child]);
    const std::optional<ClassId> id = class_of(term.op(node), view(children));
    if (!id) return std::nullopt;
    ids[node] = *id;
  }
  return ids.back();
}

}  // namespace

Node Nodes::Iterator::operator*() const { return index_->node(row_); }

void AnalysisBase::announce(ClassId id) { Store::of(*graph_).announce(id); }

EGraph::EGraph() : store_(std::make_unique<Store>()) {}

EGraph::EGraph(EGraph&& other) noexcept { *this = std::move(other); }

EGraph& EGraph::operator=(EGraph&& other) noexcept {
  store_ = std::move(other.store_);
  if (store_) store_->analyses().set_owner(*this);
  return *this;
}

EGraph::~EGraph() = default;

AnalysisBase& EGraph::adopt(std::unique_ptr<AnalysisBase> analysis) {
  AnalysisBase& adopted = store_->analyses().add(std::move(analysis));
  store_->analyses().set_owner(*this);
  return adopted;
}

const AnalysisBase* EGraph::attached(std::size_t position) const {
  const auto all = store_->analyses().all();
  return position < all.size() ? all[position].get() : nullptr;
}

EGraph EGraph::copy_without(std::initializer_list<const std::type_info*> analyses) const {
  const auto is_of = [](const std::type_info* type, const std::unique_ptr<AnalysisBase>& one) {
    const AnalysisBase& analysis = *one;
    return typeid(analysis) == *type;
  };
  if (!std::ranges::equal(analyses, store_->analyses().all(), is_of))
    throw Error("to copy an e-graph, name the classes of all its analyses in order, as in copy<Constants>()");
  EGraph result;
  result.store_ = std::make_unique<Store>(*store_);
  return result;
}

void EGraph::enable_explanations() { store_->enable_history(); }

ClassId EGraph::add(Op op, std::span<const ClassId> children) {
  const Ids roots = canonical(*store_, children);
  History* history = store_->history();
  if (history == nullptr) return store_->add({op, view(roots)});

  Ids subterms;
  for (const ClassId child : children) subterms.push_back(history->term_of(child));
  const TermId term = history->intern({op, view(subterms)});
  if (const ClassId known = history->id_of(term); known.valid()) {
    // Its node may have been removed. With merges pending, it may also be there under other children.
    if (store_->has_removed() && !lookup(op, view(roots))) store_->add_to(find(known), {op, view(roots)});
    return known;
  }
  const std::size_t first_new = id_bound();
  const ClassId id = store_->add({op, view(roots)});
  if (id.index() == first_new) history->bind(id, term);
  return store_->name_term(term, id);
}

ClassId EGraph::add(const Term& term, std::span<const ClassId> bindings) {
  return *walk(term, bindings, [&](Op op, std::span<const ClassId> children) { return add(op, children); });
}

std::optional<ClassId> EGraph::lookup(Op op, std::span<const ClassId> children) const {
  const Entry* slot = store_->table().probe({op, view(canonical(*store_, children))});
  return slot->empty() ? std::nullopt : std::optional(find(slot->eclass()));
}

std::optional<ClassId> EGraph::lookup(const Term& term, std::span<const ClassId> bindings) const {
  const auto id = walk(term, bindings, [&](Op op, std::span<const ClassId> children) { return lookup(op, children); });
  return id ? std::optional(find(*id)) : std::nullopt;
}

ClassId EGraph::find(ClassId id) const {
  assert(id.index() < store_->sets().size() && "the id is not of this e-graph");
  return store_->find(id);
}

bool EGraph::merge(ClassId a, ClassId b, Reason reason) {
  if (!store_->merge(find(a), find(b))) return false;
  if (History* history = store_->history()) history->record(a, b, reason);
  return true;
}

void EGraph::subsume(Node node) { store_->subsume(node); }

void EGraph::remove(Node node) { store_->remove(node); }

void EGraph::rebuild() {
  ThreadPool alone(1);
  store_->rebuild(*this, alone);
}

std::span<const ClassId> EGraph::classes() const { return store_->index().classes(); }

Nodes EGraph::nodes(ClassId id) const {
  const Index& index = store_->index();
  id = store_->as_indexed(id);
  const RowRange rows = id.valid() ? index.members(id) : RowRange();
  return {&index, rows.first, rows.last};
}

Nodes EGraph::subsumed_nodes(ClassId id) const {
  const Index& index = store_->index();
  id = store_->as_indexed(id);
  return id.valid() ? Nodes(&index, index.members(id).last, index.all_members(id).last) : Nodes(&index, 0, 0);
}

std::size_t EGraph::node_count() const { return store_->row_count() - store_->subsumed_count(); }
std::size_t EGraph::class_count() const { return store_->class_count(); }
std::size_t EGraph::id_bound() const { return store_->sets().size(); }
std::size_t EGraph::memory() const { return store_->memory(); }

}  // namespace tautomer::egraph
