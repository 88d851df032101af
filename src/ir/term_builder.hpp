#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>

#include "tautomer/ir/term.hpp"

namespace tautomer::ir {

/// Builds a term in which equal subterms are one node.
class TermBuilder {
 public:
  std::size_t add(Term::Node node);
  Term take() { return std::move(term_); }

 private:
  Term term_;
  std::unordered_multimap<std::size_t, std::size_t> positions_by_hash_;
};

}  // namespace tautomer::ir
