#include <algorithm>
#include <array>
#include <numeric>

#include "matcher.hpp"
#include "store.hpp"

namespace tautomer::egraph {
namespace {

/// A pattern in which a known variable stands for each part that has none. Matching such a part node by node, in a
/// large class, can take exponentially longer than looking it up.
struct Query {
  Pattern pattern;
  Variable own_variables = 0;
  std::vector<Variable> known;
  std::vector<ClassId> classes;
};

/// Nothing if a part without variables is absent.
std::optional<Query> query_for(const Pattern& pattern, const Store& store) {
  Query query;
  for (Term::Index node = 0; node < pattern.size(); ++node) {
    if (pattern.is_variable(node)) query.own_variables = std::max(query.own_variables, pattern.op(node) + 1);
  }
  // The table is ahead of the index between rebuilds.
  if (pattern.empty() || !store.is_indexed() || query.own_variables + pattern.size() >= max_pattern_size) {
    query.pattern = pattern;
    return query;
  }
  const std::vector<bool> used = reachable(pattern);
  std::vector<ClassId> classes(pattern.size());
  std::vector<Term::Index> copies(pattern.size());
  for (Term::Index node = 0; node < pattern.size(); ++node) {
    if (!used[node]) continue;
    if (pattern.is_variable(node)) {
      copies[node] = query.pattern.add_variable(pattern.op(node));
      continue;
    }
    std::vector<ClassId> operands;
    for (const Term::Index child : pattern.children(node)) operands.push_back(classes[child]);
    if (node != pattern.root() && std::ranges::all_of(operands, &ClassId::valid)) {
      classes[node] = store.class_showing({pattern.op(node), operands});
      if (!classes[node].valid()) return std::nullopt;
      continue;
    }
    std::vector<Term::Index> children;
    for (const Term::Index child : pattern.children(node)) {
      if (classes[child].valid()) {
        query.classes.push_back(classes[child]);
        copies[child] = query.pattern.add_variable(query.known.emplace_back(query.own_variables + query.known.size()));
      }
      children.push_back(copies[child]);
    }
    copies[node] = query.pattern.add(pattern.op(node), children);
  }
  return query;
}

std::vector<Found> search_from(const EGraph& graph, const Pattern& pattern,
                               const std::optional<std::vector<std::uint32_t>>& roots) {
  const Store& store = Store::of(graph);
  const std::optional<Query> query = query_for(pattern, store);
  if (!query) return {};
  const Program program = compile({{.name = "search", .lhs = query->pattern}}, query->known);
  MatchContext shared(program, store.index(), store.sets());
  shared.prepare(ClassOrder::oldest_first, roots);
  shared.demand(std::array{Demand::all});
  Matcher matcher(shared);
  matcher.know(query->classes);
  matcher.start(0, 1);

  std::vector<Found> found;
  for (Batch batch; !matcher.done(); batch.clear()) {
    matcher.advance(batch, 4096);
    for (const Batch::Run& run : batch.runs()) {
      for (std::uint32_t match = 0; match < run.count; ++match) {
        found.push_back({batch.column(run, 0)[match], {}});
        for (Slot slot = 1; slot <= query->own_variables; ++slot)
          found.back().bindings.push_back(batch.column(run, slot)[match]);
      }
    }
  }
  std::ranges::stable_sort(found, {}, &Found::root);
  return found;
}

}  // namespace

std::vector<Found> search(const EGraph& graph, const Pattern& pattern) { return search_from(graph, pattern, {}); }

std::vector<Found> search(const EGraph& graph, const Pattern& pattern, ClassId root) {
  const Store& store = Store::of(graph);
  root = store.as_indexed(root);
  const RowRange members = root.valid() ? store.index().all_members(root) : RowRange();
  std::vector<std::uint32_t> rows(members.size());
  std::iota(rows.begin(), rows.end(), members.first);
  return search_from(graph, pattern, rows);
}

}  // namespace tautomer::egraph
