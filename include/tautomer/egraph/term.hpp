#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace tautomer::egraph {

/// An operator: any 32-bit number that the caller likes. One may be used with several arities; a leaf has none.
using Op = std::uint32_t;
/// A pattern variable. A rule numbers its variables from 0, and bindings are listed by number.
using Variable = std::uint32_t;

/// An expression as a list of nodes. Children come before their parents and may be shared; the last node is the root.
///
/// ```
/// enum : Op { add, zero };
/// const Pattern pattern = Term::node(add, {Term::variable(0), Term::node(zero)});
/// assert(pattern.op(pattern.root()) == add && pattern.is_variable(pattern.children(pattern.root())[0]));
/// ```
class Term {
 public:
  using Index = std::uint32_t;

  /// These build a term from copies of its parts, which suits small ones: `node(add, {variable(0), node(zero)})`.
  static Term variable(Variable variable);
  static Term node(Op op, std::span<const Term> children = {});
  static Term node(Op op, std::initializer_list<Term> children) { return node(op, std::span(children)); }

  /// These append one node, which becomes the root.
  Index add_variable(Variable variable);
  Index add(Op op, std::span<const Index> children = {});
  Index add(Op op, std::initializer_list<Index> children) { return add(op, std::span(children)); }

  bool empty() const { return nodes_.empty(); }
  std::size_t size() const { return nodes_.size(); }
  Index root() const { return static_cast<Index>(nodes_.size() - 1); }
  bool is_variable(Index node) const { return nodes_[node].is_variable; }
  /// The node's operator, or the number of its variable.
  Op op(Index node) const { return nodes_[node].op; }
  std::span<const Index> children(Index node) const {
    return std::span(children_).subspan(nodes_[node].first_child, nodes_[node].arity);
  }

 private:
  struct Entry {
    Op op;
    std::uint32_t first_child;
    std::uint32_t arity;
    bool is_variable;
  };

  std::vector<Entry> nodes_;
  std::vector<Index> children_;
};

/// A term that may hold variables.
using Pattern = Term;

}  // namespace tautomer::egraph
