#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "grammar.hpp"
#include "tautomer/egraph/egraph.hpp"
#include "tautomer/extract/problem.hpp"
#include "tautomer/rewrite/rule.hpp"

namespace tautomer::synth {

using egraph::ClassId;

/// A production applied to classes. Without a production, it is the variable or constant that is its first operand.
struct Node {
  ProductionId production;
  std::array<ClassId, most_operands> operands;

  std::span<const ClassId> children() const {
    return {operands.data(), !production.valid() ? 0U : operands[2].valid() ? 3U : operands[1].valid() ? 2U : 1U};
  }
  friend auto operator<=>(const Node&, const Node&) = default;
};

struct Candidate {
  std::uint64_t fingerprint = 0;
  Node node;
  /// 0, unless a counterexample showed that it differs from the first terms of its fingerprint: candidates are equal
  /// if they agree in both.
  std::uint32_t split = 0;
  /// Among the candidates of its fingerprint, the first that it is known to follow from, or `home_group` if that is the
  /// class of smaller terms.
  std::uint32_t group = 0;
};

inline constexpr std::uint32_t home_group = std::numeric_limits<std::uint32_t>::max();

/// An equality that was tested but gave no rule. The sieve uses it all the same, so that its instances are not tested.
struct Lemma {
  Node left;
  Node right;
};

/// A tensor's samples at each trial.
using Values = std::array<Samples, fingerprint_trials>;

/// The e-graph of the finished levels of one workload: every term of those sizes, in classes of equal fingerprints.
/// Level 0 holds the variables and constants.
class TermStore {
 public:
  struct Class {
    TypeId type;
    /// The operators of its smallest terms, a shared subterm counting once.
    std::uint32_t level = 0;
    /// Of its best term.
    bool has_variable = false;
    bool has_constant = false;
    /// Whether it has an operator that the workload is about.
    bool has_subject = false;
    /// The cheapest of `smallest`, by extraction, and its cost.
    Node best;
    double cost = 0;
    /// The nodes of its smallest terms.
    std::vector<Node> smallest;
  };

  explicit TermStore(const Workload& workload);

  const Workload& workload() const { return workload_; }
  Grammar& grammar() { return grammar_; }
  const Grammar& grammar() const { return grammar_; }
  const Class& operator[](ClassId id) const { return classes_[positions_[id.index()]]; }
  std::size_t level_count() const { return levels_.size(); }
  std::span<const ClassId> level(std::size_t ops) const { return levels_[ops]; }

  /// Each is invalid if there is no such class.
  ClassId lookup(const Node& node) const;
  ClassId with_fingerprint(std::uint64_t fingerprint) const;
  ClassId constant(double value) const;

  /// The cost of `node` over the best terms of its operands.
  double cost(const Node& node) const;
  /// The variable or the scalar that a class of level 0 is.
  ir::Term::Node leaf(ClassId id) const;
  /// All nodes of a class, the larger ones included.
  std::vector<Node> nodes(ClassId id) const;
  /// The samples of a class of level 0.
  const Values& leaf_values(ClassId leaf) const { return leaf_values_[leaf.index()]; }
  /// Over the best terms of its operands.
  ir::Term term(const Node& root) const;
  /// The claim that two nodes are equal, over the best terms of their operands.
  rewrite::Identity identity(const Node& left, const Node& right) const;

  /// Adds the next level, and extracts the best term of each new class.
  void add_level(std::vector<Candidate> candidates);

 private:
  void add_leaf(const ir::Type& type, Values values, bool is_variable);
  ClassId add_class(ClassId id, Class entry);
  void extract_best();

  const Workload& workload_;
  Grammar grammar_;
  std::vector<double> constants_;
  egraph::EGraph graph_;
  /// The smallest terms alone, with classes by position.
  extract::Problem problem_;
  std::vector<Node> problem_nodes_;
  std::vector<Class> classes_;
  std::vector<std::uint32_t> positions_;
  std::vector<std::vector<ClassId>> levels_;
  std::vector<Values> leaf_values_;
  boost::unordered_flat_map<std::uint64_t, ClassId> by_fingerprint_;
};

}  // namespace tautomer::synth
