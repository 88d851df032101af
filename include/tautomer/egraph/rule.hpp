#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "tautomer/egraph/egraph.hpp"
#include "tautomer/egraph/term.hpp"

namespace tautomer::egraph {

/// What a rule's callbacks receive. They run one at a time, in an order that does not depend on the thread count.
/// The ids need not be canonical, and the span lasts only for the call.
struct Match {
  EGraph& graph;
  /// The class that the left side matched. With explanations on, the id stands for that side with `bindings` put in.
  ClassId root;
  /// By variable number.
  std::span<const ClassId> bindings;
  /// The rule's own.
  Reason reason;
  /// `RunOptions::context`.
  void* context;
  const std::type_info* context_type = nullptr;
  /// `Rule::variables`.
  std::span<const std::string> variables = {};

  ClassId operator[](Variable variable) const { return bindings[variable]; }
  /// By its name, as in `match["?a"]`. Throws an `Error` if the rule has no such variable.
  ClassId operator[](std::string_view name) const;
  /// What the analysis `A` knows of a variable, given by number or name.
  template <class A>
  const auto& data(const auto& variable) const {
    return graph.analysis<A>().data((*this)[variable]);
  }
  /// What `RunOptions::set_context` was given. Throws an `Error` if that was no `T`.
  template <class T>
  T& context_as() const {
    if (context_type == nullptr || *context_type != typeid(T)) throw Error("the run has no context of that type");
    return *static_cast<T*>(context);
  }
  /// Declares the matched class equal to `result`.
  bool merge(ClassId result) const { return graph.merge(root, result, reason); }
};

struct Equation {
  Pattern left;
  Pattern right;
};

/// Wherever `lhs` matches, the premises hold and `condition` agrees, `rhs` joins the matched class, the conclusions
/// are made to hold, and `apply` is called. Only `lhs` is required.
///
/// ```
/// Language language;
/// Rule rule = parse_rules("cancel: (div ?a ?a) => 1", language).front();
/// const Pattern zero = parse_pattern_of(rule, "0", language);
/// rule.condition = [&](const Match& match) { return match.graph.lookup(zero) != match.graph.find(match["?a"]); };
/// EGraph graph;
/// const ClassId root = graph.add(parse_term("(pair (div x x) (div 0 0))", language));
/// saturate(graph, RuleSet({rule}));
/// assert(search(graph, parse_pattern("(pair 1 ?second)", language), root).size() == 1);
/// assert(search(graph, parse_pattern("(pair ?first 1)", language), root).empty());
/// ```
struct Rule {
  std::string name;
  Pattern lhs;
  Pattern rhs;
  /// It may go unasked where the rule has nothing to add.
  std::function<bool(const Match&)> condition;
  /// Computes right sides: it may add any nodes and merge any classes.
  std::function<void(const Match&)> apply;
  /// Promises that the callbacks do the same whenever they get the same match, so that old matches can be skipped.
  /// Otherwise every match is offered again in each iteration.
  bool depends_on_match_alone = false;
  /// By default, the rule's position in its set.
  std::optional<Reason> reason;
  /// These make a multi-pattern rule. Both sides of a premise must match one class, and may bind more variables.
  std::vector<Equation> premises;
  std::vector<Equation> conclusions;
  /// The names of the variables by number, such as "?a". `parse_rules` fills it.
  std::vector<std::string> variables;
  /// Whether the node that the root of `lhs` matched is then subsumed.
  bool subsumes = false;
};

/// The sides that a rule matches may have this many nodes in all, and its variables are numbered below this.
inline constexpr std::size_t max_pattern_size = 10'000;

struct Program;

/// Rules compiled into one matcher. It is immutable and cheap to copy, and any number of runs may share it at once.
class RuleSet {
 public:
  /// Throws an `Error` that names a rule if it is too large, or uses a variable that it does not bind.
  explicit RuleSet(std::vector<Rule> rules = {});

  std::span<const Rule> rules() const;

 private:
  friend const Program& program_of(const RuleSet& rules) { return *rules.program_; }

  std::shared_ptr<const Program> program_;
};

/// One place where a pattern matches.
struct Found {
  ClassId root;
  std::vector<ClassId> bindings;
};

/// Every match of a pattern in the e-graph as it was at its last rebuild.
std::vector<Found> search(const EGraph& graph, const Pattern& pattern);
/// Those whose root is one class.
std::vector<Found> search(const EGraph& graph, const Pattern& pattern, ClassId root);

}  // namespace tautomer::egraph
