#pragma once

#include <map>
#include <vector>

#include "analysis/numerics.hpp"
#include "explain.hpp"

namespace tautomer::optimize {

/// Whole terms, down to the outline's inputs, in which equal subterms are one entry. Fences are left out.
class TermPool {
 public:
  using Positions = Trace::Positions;

  struct Entry {
    rewrite::ClassId id;
    /// Invalid for an input, and for attributes.
    rewrite::OperationId operation;
    Positions operands;
    /// The outline's value that is this very term, if any.
    ValueId origin;
  };

  explicit TermPool(const Extracted& extracted) : graph_(extracted.graph), tensors_(extracted.egraph) {
    const ir::Graph& graph = extracted.graph;
    Positions positions;
    for (std::size_t index = 0; index < extracted.classes.size(); ++index) {
      const NodeId producer = graph[ValueId(index)].producer;
      if (producer.valid() && is_fence(graph[producer].operation)) {
        positions.push_back(positions[graph[producer].operands.front().index()]);
        continue;
      }
      Entry entry{.id = extracted.classes[index], .origin = ValueId(index)};
      if (producer.valid()) {
        entry.operation = tensors_.vocabulary().intern(graph[producer].operation);
        for (const ValueId operand : graph[producer].operands) entry.operands.push_back(positions[operand.index()]);
      }
      positions.push_back(intern(std::move(entry)));
    }
  }

  std::size_t add(const egraph::Term& term) {
    std::vector<rewrite::ClassId> ids;
    Positions positions(term.size());
    for (egraph::Term::Index at = 0; at < term.size(); ++at) {
      std::vector<rewrite::ClassId> children;
      for (const egraph::Term::Index child : term.children(at)) children.push_back(ids[child]);
      Entry entry{.id = ids.emplace_back(tensors_.engine().add(term.op(at), children))};
      if (!tensors_.facts(entry.id).type.valid()) continue;
      const rewrite::TensorNode node = tensors_.view({term.op(at), children});
      entry.operation = node.operation;
      if (!node.operation.valid()) entry.origin = graph_.inputs()[node.leaf];
      for (const egraph::Term::Index child : term.children(at).first(node.operands.size()))
        entry.operands.push_back(positions[child]);
      const bool is_hidden = node.operation.valid() && is_fence(tensors_.vocabulary()[node.operation]);
      positions[at] = is_hidden ? entry.operands.front() : intern(std::move(entry));
    }
    return positions.back();
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::size_t intern(Entry entry) {
    const Positions key = entry.operation.valid() ? entry.operands : Positions{entry.origin.index()};
    const auto [known, is_new] = positions_.try_emplace({entry.operation, key}, entries_.size());
    if (is_new) entries_.push_back(std::move(entry));
    return known->second;
  }

  const ir::Graph& graph_;
  rewrite::TensorEGraph& tensors_;
  std::vector<Entry> entries_;
  std::map<std::pair<rewrite::OperationId, Positions>, std::size_t> positions_;
};

}  // namespace tautomer::optimize
