#include "root_rewriter.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "identities.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

/// Rules beyond these limits are left to the saturation.
constexpr std::size_t max_parts = 32;
constexpr std::size_t max_names = 16;

/// A polynomial in numbered names.
struct SizePattern {
  struct Monomial {
    std::int64_t coefficient;
    std::vector<std::uint8_t> names;
  };
  std::vector<Monomial> products;
};

/// A value of a rule's instance: a variable, a constant or a call.
struct PatternNode {
  std::size_t rank = 0;
  /// Of a variable its shape, and of a call the attributes that are sizes.
  std::vector<SizePattern> sizes;
  ClassId constant;
  std::uint64_t head = 0;
  std::vector<std::uint32_t> operands;
};

SizePattern compile(const ir::Size& size, std::vector<std::string>& names) {
  ir::collect_names(size, names);
  SizePattern polynomial{{{size.constant_part(), {}}}};
  for (const ir::Monomial& monomial : size.monomials()) {
    polynomial.products.push_back({monomial.coefficient, {}});
    for (const ir::Symbol& symbol : monomial.symbols) {
      const auto name = std::ranges::find(names, symbol.name()) - names.begin();
      polynomial.products.back().names.push_back(static_cast<std::uint8_t>(name));
    }
  }
  return polynomial;
}

/// The parts that `root` needs, each before its operands.
std::vector<std::uint32_t> parts_under(std::span<const PatternNode> parts, std::uint32_t root) {
  std::vector<bool> needed(parts.size());
  needed[root] = true;
  std::vector<std::uint32_t> order;
  for (std::uint32_t part = root + 1; part-- > 0;) {
    if (!needed[part]) continue;
    order.push_back(part);
    for (const std::uint32_t operand : parts[part].operands) needed[operand] = true;
  }
  return order;
}

/// The values of a rule's size names, found one equation at a time.
class Solver {
 public:
  enum class Outcome : std::uint8_t { holds, fails, open };

  /// Solves `polynomial == value` if it has one unknown, in the first power.
  Outcome require(const SizePattern& polynomial, GenericSize value) {
    const Linear linear = simplify(polynomial);
    if (!linear.solvable) return Outcome::open;
    if (linear.slope == 0) return linear.constant == value ? Outcome::holds : Outcome::fails;
    const GenericSize rest = value - linear.constant;
    if (rest % linear.slope != 0 || rest / linear.slope < 1) return Outcome::fails;
    values_[linear.unknown] = rest / linear.slope;
    return Outcome::holds;
  }

  std::optional<GenericSize> evaluate(const SizePattern& polynomial) const {
    const Linear linear = simplify(polynomial);
    return linear.solvable && linear.slope == 0 ? std::optional(linear.constant) : std::nullopt;
  }

 private:
  struct Linear {
    bool solvable = true;
    GenericSize constant = 0;
    GenericSize slope = 0;
    std::size_t unknown = max_names;
  };

  Linear simplify(const SizePattern& polynomial) const {
    Linear linear;
    for (const auto& [coefficient, names] : polynomial.products) {
      GenericSize product = coefficient;
      bool has_unknown = false;
      for (const std::uint8_t name : names) {
        if (values_[name] != 0) {
          if (__builtin_mul_overflow(product, values_[name], &product)) return {.solvable = false};
        } else if (has_unknown || (linear.unknown != max_names && linear.unknown != name)) {
          return {.solvable = false};
        } else {
          has_unknown = true;
          linear.unknown = name;
        }
      }
      GenericSize& total = has_unknown ? linear.slope : linear.constant;
      if (__builtin_add_overflow(total, product, &total)) return {.solvable = false};
    }
    return linear;
  }

  /// 0 while unknown.
  std::array<GenericSize, max_names> values_{};
};

std::uint64_t ranked(std::uint64_t head, std::size_t first_rank, std::size_t last_rank) {
  return mix(head, first_rank * ir::max_rank + last_rank);
}

TermKey key_of(ProductionId production, TermKey first, TermKey second) {
  return mix(mix(production.index(), first), second) | (TermKey{1} << 63U);
}

}  // namespace

TermKey key_of(ClassId id) { return id.index(); }
TermKey key_of(const Node& node) { return key_of(node.production, key_of(node.operands[0]), key_of(node.operands[1])); }

/// One direction of a rule, at one number of starred axes.
struct RootRewriter::Pattern {
  std::vector<PatternNode> parts;
  /// The side to match, each part before its operands; and the side to build, in the same order.
  std::vector<std::uint32_t> source;
  std::vector<std::uint32_t> target;
  bool any_shapes = false;
};

/// Matches patterns at one node. Below the root it tries each smallest term of a class.
class RootRewriter::Matcher {
 public:
  Matcher(const TermStore& store, const Node& root, const Visitor& visit)
      : store_(store), grammar_(store.grammar()), root_(root), visit_(visit) {}

  /// Says whether the visitor has seen enough.
  bool match(const Pattern& pattern) {
    pattern_ = &pattern;
    descend(0, root_, 0);
    return done_;
  }

 private:
  /// Takes `node` for the source's part at `step`. `bound` has a bit for each part that has a class.
  void descend(std::size_t step, const Node& node, std::uint32_t bound) {
    const std::uint32_t index = pattern_->source[step];
    const PatternNode& part = pattern_->parts[index];
    matched_[index] = node.production;
    for (std::size_t position = 0; position < part.operands.size(); ++position) {
      const std::uint32_t operand = part.operands[position];
      const PatternNode& wanted = pattern_->parts[operand];
      const ClassId id = node.operands[position];
      if ((bound >> operand & 1U) != 0 ? classes_[operand] != id : wanted.constant.valid() && wanted.constant != id)
        return;
      if (!pattern_->any_shapes && grammar_.generic(store_[id].shape).size() != wanted.rank) return;
      classes_[operand] = id;
      bound |= 1U << operand;
    }
    do {
      if (++step == pattern_->source.size()) return finish(bound);
    } while (pattern_->parts[pattern_->source[step]].operands.empty());
    const std::uint32_t next = pattern_->source[step];
    for (const Node& below : store_[classes_[next]].smallest) {
      if (!done_ && grammar_.head(below.production) == pattern_->parts[next].head) descend(step, below, bound);
    }
  }

  bool solve(Solver& solver) const {
    for (std::size_t open_before = max_parts * ir::max_rank;;) {
      std::size_t open = 0;
      for (const std::uint32_t index : pattern_->source) {
        const PatternNode& part = pattern_->parts[index];
        const std::span<const GenericSize> actual =
            part.operands.empty() ? grammar_.generic(store_[classes_[index]].shape) : grammar_[matched_[index]].sizes;
        for (std::size_t position = 0; position < part.sizes.size(); ++position) {
          const Solver::Outcome outcome = solver.require(part.sizes[position], actual[position]);
          if (outcome == Solver::Outcome::fails) return false;
          open += outcome == Solver::Outcome::open ? 1 : 0;
        }
      }
      if (open == 0 || open == open_before) return open == 0;
      open_before = open;
    }
  }

  struct Built {
    ShapeId shape;
    /// Invalid if the store lacks the term.
    ClassId id;
    TermKey key = key_of(ClassId());
  };

  Built known(ClassId id) const { return {store_[id].shape, id, key_of(id)}; }

  std::optional<Built> build(const PatternNode& call, const Built& first, const Built& second,
                             const Solver& solver) const {
    std::array<GenericSize, ir::max_rank> sizes;
    for (std::size_t position = 0; position < call.sizes.size(); ++position) {
      const std::optional<GenericSize> size = solver.evaluate(call.sizes[position]);
      if (!size) return std::nullopt;
      sizes[position] = *size;
    }
    const ProductionId production =
        grammar_.find({first.shape, second.shape}, call.head, {sizes.data(), call.sizes.size()});
    if (!production.valid()) return std::nullopt;
    if (first.id.valid() && second.id.valid() == second.shape.valid()) {
      if (const ClassId id = store_.lookup({production, {first.id, second.id}}); id.valid()) return known(id);
    }
    return Built{grammar_[production].result, {}, key_of(production, first.key, second.key)};
  }

  void finish(std::uint32_t bound) {
    Solver solver;
    if (!pattern_->any_shapes && !solve(solver)) return;
    for (std::size_t step = pattern_->target.size(); step-- > 0;) {
      const std::uint32_t index = pattern_->target[step];
      const PatternNode& part = pattern_->parts[index];
      if (part.constant.valid() || (bound >> index & 1U) != 0) {
        built_[index] = known(part.constant.valid() ? part.constant : classes_[index]);
        continue;
      }
      const Built second = part.operands.size() == 2 ? built_[part.operands[1]] : Built();
      const std::optional<Built> call = build(part, built_[part.operands[0]], second, solver);
      if (!call) return;
      built_[index] = *call;
    }
    done_ = visit_(built_[pattern_->target.front()].key);
  }

  const TermStore& store_;
  const Grammar& grammar_;
  const Node& root_;
  const Visitor& visit_;
  bool done_ = false;
  const Pattern* pattern_ = nullptr;
  std::array<ClassId, max_parts> classes_;
  std::array<ProductionId, max_parts> matched_;
  std::array<Built, max_parts> built_;
};

RootRewriter::RootRewriter(const TermStore& store, std::span<const rewrite::Rule> rules, std::span<const Lemma> lemmas)
    : store_(store) {
  std::vector<std::vector<Pattern>> compiled(rules.size() + lemmas.size());
  parallel_for(compiled.size(), [&](std::size_t index) {
    if (index < rules.size()) {
      compiled[index] = patterns_of(rules[index].identity);
    } else {
      const auto& [left, right] = lemmas[index - rules.size()];
      compiled[index] = patterns_of(normalized(store.identity(left, right)));
    }
  });
  for (std::vector<Pattern>& patterns : compiled) {
    for (Pattern& pattern : patterns) {
      const PatternNode& root = pattern.parts[pattern.source.front()];
      const PatternNode& first = pattern.parts[root.operands.front()];
      const PatternNode& last = pattern.parts[root.operands.back()];
      const std::uint64_t key = pattern.any_shapes ? root.head : ranked(root.head, first.rank, last.rank);
      roots_.insert(key);
      index_[mix(mix(key, first.head), root.operands.size() == 2 ? last.head : 0)].push_back(
          static_cast<std::uint32_t>(patterns_.size()));
      patterns_.push_back(std::move(pattern));
    }
  }
}

RootRewriter::~RootRewriter() = default;

std::vector<RootRewriter::Pattern> RootRewriter::patterns_of(const rewrite::Identity& identity) const {
  std::vector<Pattern> patterns;
  const bool any_shapes = has_only_maps(identity);
  add_patterns(instance_at(identity, 0), any_shapes, patterns);
  if (any_shapes || !has_star(identity)) return patterns;
  std::size_t rank = 0;
  for (const ir::Declaration& variable : identity.shapes) {
    if (has_star(variable.shape)) rank = std::max(rank, variable.shape.size() - 1);
  }
  for (std::size_t axes = 1; rank + axes <= store_.workload().max_rank; ++axes) {
    add_patterns(instance_at(identity, axes), false, patterns);
  }
  return patterns;
}

void RootRewriter::add_patterns(const rewrite::Instance& instance, bool any_shapes,
                                std::vector<Pattern>& patterns) const {
  const ir::Graph& graph = instance.graph;
  if (graph.value_count() > max_parts) return;
  std::vector<PatternNode> parts;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    const ir::Value& value = graph[ir::ValueId(index)];
    PatternNode part{.rank = value.type.rank()};
    std::vector<ir::Size> sizes = value.type.shape;
    if (value.kind == ir::ValueKind::constant) {
      part.constant = store_.constant(value.data->real_at(0));
      if (!part.constant.valid()) return;
    } else if (value.kind == ir::ValueKind::result) {
      const ir::Node& node = graph[value.producer];
      part.head = head_of(node.operation);
      sizes = sizes_in(node.operation);
      for (const ir::ValueId operand : node.operands) part.operands.push_back(operand.index());
    }
    for (const ir::Size& size : sizes) part.sizes.push_back(compile(size, names));
    parts.push_back(std::move(part));
  }
  if (names.size() > max_names) return;

  const std::array sides = {parts_under(parts, instance.lhs().index()), parts_under(parts, instance.rhs().index())};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const auto is_given = [&](std::uint32_t part) {
      return !parts[part].operands.empty() || parts[part].constant.valid() ||
             std::ranges::count(sides[side], part) != 0;
    };
    const PatternNode& root = parts[sides[side].front()];
    if (root.operands.empty() || !std::ranges::all_of(sides[1 - side], is_given)) continue;
    patterns.push_back({parts, sides[side], sides[1 - side], any_shapes});
  }
}

void RootRewriter::visit_neighbours(const Node& node, const Visitor& visit) const {
  const Grammar& grammar = store_.grammar();
  const auto rank = [&](ClassId id) { return grammar.generic(store_[id].shape).size(); };
  // A variable or constant in a pattern has the head 0.
  const auto heads_of = [&](ClassId id) {
    boost::container::small_vector<std::uint64_t, 8> heads = {0};
    if (!id.valid()) return heads;
    for (const Node& below : store_[id].smallest) {
      if (std::ranges::count(heads, grammar.head(below.production)) == 0)
        heads.push_back(grammar.head(below.production));
    }
    return heads;
  };
  const std::uint64_t head = grammar.head(node.production);
  for (const std::uint64_t key : {head, ranked(head, rank(node.children().front()), rank(node.children().back()))}) {
    if (!roots_.contains(key)) continue;
    const auto second_heads = heads_of(node.operands[1]);
    for (const std::uint64_t first : heads_of(node.operands[0])) {
      for (const std::uint64_t second : second_heads) {
        const auto entry = index_.find(mix(mix(key, first), second));
        if (entry == index_.end()) continue;
        Matcher matcher(store_, node, visit);
        for (const std::uint32_t pattern : entry->second) {
          if (matcher.match(patterns_[pattern])) return;
        }
      }
    }
  }
}

}  // namespace tautomer::synth
