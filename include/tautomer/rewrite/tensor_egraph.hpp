#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/egraph/egraph.hpp"
#include "tautomer/ir/signs.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/rewrite/vocabulary.hpp"

namespace tautomer::rewrite {

using egraph::ClassId;

/// When a value can be known.
enum class BindingTime : std::uint8_t { constant, ahead_of_time, run_time };

constexpr BindingTime later(BindingTime a, BindingTime b) {
  return a == BindingTime::run_time || b == BindingTime::constant ? a : b;
}
constexpr BindingTime earlier(BindingTime a, BindingTime b) { return later(a, b) == a ? b : a; }

/// Which identities may be used on a value.
enum class Laws : std::uint8_t {
  exact,  ///< Those that keep every bit.
  ring,   ///< Those of addition and multiplication, which wrapping integers obey.
  real,   ///< Those of the real numbers.
};

/// Whether an identity that needs the laws `needed` may be used under `laws`.
constexpr bool allows(Laws laws, Laws needed) { return laws == needed || laws == Laws::real || needed == Laws::exact; }
constexpr Laws stricter(Laws a, Laws b) { return allows(a, b) ? b : a; }

/// The most that an element type allows.
Laws laws_of(ir::ElementType element);

struct Leaf {
  std::string name;
  ir::Type type;
  BindingTime binding_time = BindingTime::run_time;
  /// Holds for all that is computed from the leaf.
  Laws laws = Laws::real;
  ir::Signs signs;
};

/// What is known of a class.
struct Facts {
  /// Invalid for a class that holds attributes.
  TypeId type;
  /// Valid for such a class alone.
  OperationId attributes;
  BindingTime binding_time = BindingTime::constant;
  Laws laws = Laws::real;
};

/// An e-node that stands for a tensor.
struct TensorNode {
  /// Invalid for a leaf.
  OperationId operation;
  std::span<const ClassId> operands;
  /// Of a leaf: its position in `TensorEGraph::leaves`.
  std::size_t leaf = 0;
};

/// An e-graph of tensors. An operation's attributes are one more child, the last, so that a pattern can bind them.
/// Weights are leaves: their data stays outside.
class TensorEGraph {
 public:
  /// `vocabulary` must outlive it. With `explains`, keep the ids that `add` returns: they name exact terms.
  explicit TensorEGraph(Vocabulary& vocabulary, bool explains = false);
  TensorEGraph(const TensorEGraph&) = delete;
  TensorEGraph& operator=(const TensorEGraph&) = delete;
  ~TensorEGraph();

  /// The tensor e-graph whose engine this is, as a rule's callback needs it.
  static TensorEGraph& of(egraph::EGraph& engine);

  /// Always a new class.
  ClassId add_leaf(Leaf leaf);
  /// Throws as `ir::apply` does.
  ClassId add(const ir::Operation& operation, std::span<const ClassId> operands = {});
  ClassId add(const ir::Operation& operation, std::initializer_list<ClassId> operands) {
    return add(operation, std::span(operands));
  }
  /// For a canonical operation that fits its operands.
  ClassId add(OperationId operation, std::span<const ClassId> operands);
  /// Adds what computes `root`, which has no opaque node, and notes each value's class in `classes`. Values that are
  /// noted already are taken as they are. Inputs and constants other than scalars become leaves.
  ClassId add(const ir::Graph& graph, ir::ValueId root, std::map<ir::ValueId, ClassId>& classes);

  const Facts& facts(ClassId id) const;
  const ir::Type& type(ClassId id) const { return vocabulary_[facts(id).type]; }
  /// For a node of a class that has a type.
  TensorNode view(egraph::Node node) const;
  /// Null if the operands do not fit.
  const Inferred* infer(OperationId operation, std::span<const ClassId> operands) const;
  /// The value of a class that is a scalar constant.
  std::optional<ir::Tensor> scalar(ClassId id) const;
  /// As far as a few nodes below it show.
  ir::Signs signs(ClassId id) const { return signs(id, 4); }
  /// A term of an explanation or an extraction, with the leaves' names as its variables.
  ir::Term term(const egraph::Term& term) const;

  const std::vector<Leaf>& leaves() const { return leaves_; }
  Vocabulary& vocabulary() const { return vocabulary_; }
  egraph::EGraph& engine() { return engine_; }
  const egraph::EGraph& engine() const { return engine_; }

 private:
  class Analysis;

  Facts make_facts(egraph::Node node) const;
  ir::Signs signs(ClassId id, int depth) const;

  Vocabulary& vocabulary_;
  egraph::EGraph engine_;
  Analysis& analysis_;
  std::vector<Leaf> leaves_;
  /// The operations without attributes that were added, which a node names by its operator alone.
  std::vector<std::pair<egraph::Op, OperationId>> plain_operations_;
};

/// The engine's number for an operator, which follows from its name. All scalars share one.
egraph::Op engine_op(const ir::Operator& op);

}  // namespace tautomer::rewrite
