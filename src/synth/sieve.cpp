#include "sieve.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "tautomer/rewrite/identities.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

/// A term by its class in the store, or else by a hash.
struct Built {
  ClassId stored;
  std::uint64_t hash = stored.index();
};

std::uint64_t start_of_hash(rewrite::OperationId operation) { return mix(operation.index()); }

}  // namespace

rewrite::OperationId Translation::operation(ProductionId production) {
  rewrite::OperationId& known = operations_[production.index()];
  if (!known.valid()) known = vocabulary.intern(store_.grammar()[production].operation);
  return known;
}

ClassId Translation::lookup(rewrite::OperationId operation, std::span<const ClassId> operands) {
  if (operands.empty()) {
    const std::optional<ir::Tensor> number = rewrite::scalar_constant(vocabulary[operation]);
    return number ? store_.constant(number->real_at(0)) : ClassId();
  }
  if (operands.size() > most_operands || !std::ranges::all_of(operands, &ClassId::valid)) return {};
  OperandTypes types;
  Node node;
  for (std::size_t i = 0; i < operands.size(); ++i) types[i] = store_[node.operands[i] = operands[i]].type;
  const auto [entry, is_new] = productions_.try_emplace({operation, types});
  if (is_new) entry->second = store_.grammar().find(types, vocabulary[operation]);
  node.production = entry->second;
  return node.production.valid() ? store_.lookup(node) : ClassId();
}

Sieve::Sieve(const TermStore& store, Translation& translation, std::vector<Bucket> buckets)
    : store_(store), translation_(translation), buckets_(std::move(buckets)), graph_(translation.vocabulary) {
  for (const auto& [members, home] : buckets_) {
    const auto bucket = static_cast<std::uint32_t>(states_.size());
    const std::size_t first = states_.emplace_back(State{ids_.size(), members.size() + (home.valid() ? 1 : 0)}).first;
    for (std::uint32_t member = 0; member < members.size(); ++member) {
      const Node& node = members[member].node;
      const ClassId id = ids_.emplace_back(add(node));
      origin(id) = {{}, bucket, member};
      std::uint64_t hash = start_of_hash(translation_.operation(node.production));
      for (const ClassId child : node.children()) hash = mix(hash, child.index());
      members_.emplace(mix(hash, bucket), id);
      if (const std::uint32_t group = members[member].group; group != member)
        join(bucket, id, group == home_group ? ClassId() : ids_[first + group]);
    }
    states_.back().has_changed = false;
  }
}

Sieve::Origin& Sieve::origin(ClassId id) {
  if (id.index() >= origins_.size()) origins_.resize(graph_.engine().id_bound());
  return origins_[id.index()];
}

ClassId Sieve::add(const Node& node) {
  std::array<ClassId, most_operands> operands;
  std::ranges::transform(node.children(), operands.begin(), [&](ClassId child) { return import(child); });
  return graph_.add(translation_.operation(node.production), std::span(operands).first(node.children().size()));
}

/// The depth is at most `max_term_ops`.
ClassId Sieve::import(ClassId stored) {
  if (const auto found = imported_.find(stored); found != imported_.end()) return found->second;
  ClassId id;
  for (const Node& node : store_[stored].smallest) {
    const ClassId next = add(node);
    origin(next).stored = stored;
    if (id.valid()) graph_.engine().merge(id, next);
    id = next;
  }
  if (!id.valid()) {
    const ir::Term::Node leaf = store_.leaf(stored);
    if (const auto* variable = std::get_if<ir::Term::Variable>(&leaf)) {
      id = graph_.add_leaf({.type = store_.grammar().type(store_[stored].type),
                            .signs = rewrite::given_signs(store_.workload().given, variable->name)});
    } else if (const auto* whole = std::get_if<ir::Size>(&leaf)) {
      id = graph_.add(rewrite::scalar_operation(*whole, ir::ElementType::f64));
    } else {
      id = graph_.add(rewrite::scalar_operation(std::get<double>(leaf), ir::ElementType::f64));
    }
    origin(id).stored = stored;
  }
  return imported_[stored] = id;
}

void Sieve::join(std::size_t bucket, ClassId a, ClassId b) {
  State& state = states_[bucket];
  const auto split = [&](ClassId id) {
    return id.valid() ? buckets_[bucket].members[origins_[id.index()].member].split : 0;
  };
  if (split(a) != split(b)) return;
  if (b.valid() || state.at_home.valid()) {
    if (!graph_.engine().merge(a, b.valid() ? b : state.at_home)) return;
  } else {
    state.at_home = a;
  }
  state.groups = std::max<std::size_t>(state.groups - 1, 1);
  state.has_changed = true;
}

void Sieve::visit(const rewrite::RewritePlan& plan, const egraph::Match& match) {
  boost::container::small_vector<Built, 16> slots;
  for (const ClassId id : match.bindings) slots.push_back({origins_[id.index()].stored});
  for (const auto& [operation, operands] : plan.steps) {
    boost::container::small_vector<ClassId, 4> stored;
    std::uint64_t hash = start_of_hash(operation);
    for (const rewrite::RewritePlan::Slot slot : operands) {
      stored.push_back(slots[slot].stored);
      hash = mix(hash, slots[slot].hash);
    }
    const ClassId found = translation_.lookup(operation, {stored.data(), stored.size()});
    slots.push_back(found.valid() ? Built{found} : Built{{}, hash});
  }
  const std::uint32_t bucket = origins_[match.root.index()].bucket;
  const Built& result = slots[plan.result];
  if (result.stored.valid() && result.stored == buckets_[bucket].home) return join(bucket, match.root, {});
  const std::uint64_t key = mix(result.hash, bucket);
  const auto member = members_.find(key);
  join(bucket, match.root,
       member != members_.end() ? member->second : rewritten_.try_emplace(key, match.root).first->second);
}

std::vector<std::size_t> Sieve::apply(const rewrite::TensorRules& rules) {
  origins_.resize(graph_.engine().id_bound());
  const auto is_open = [&](ClassId id) {
    const std::uint32_t bucket = origins_[id.index()].bucket;
    return bucket < states_.size() && !is_closed(bucket);
  };
  rules.visit_matches(graph_, is_open,
                      [&](const rewrite::RewritePlan& plan, const egraph::Match& match) { visit(plan, match); });
  rewritten_.clear();
  std::vector<std::size_t> changed;
  for (std::size_t bucket = 0; bucket < states_.size(); ++bucket) {
    if (!states_[bucket].has_changed) continue;
    write_groups(bucket);
    changed.push_back(bucket);
  }
  return changed;
}

void Sieve::merge(std::size_t bucket, std::uint32_t a, std::uint32_t b) {
  const auto id_of = [&](std::uint32_t member) {
    return member == home_group ? ClassId() : ids_[states_[bucket].first + member];
  };
  join(bucket, id_of(std::min(a, b)), id_of(std::max(a, b)));
  write_groups(bucket);
}

/// A class is named by its oldest id, which is that of its first member.
void Sieve::write_groups(std::size_t bucket) {
  State& state = states_[bucket];
  const egraph::EGraph& engine = graph_.engine();
  const ClassId home = state.at_home.valid() ? engine.find(state.at_home) : ClassId();
  for (std::size_t member = 0; member < buckets_[bucket].members.size(); ++member) {
    const ClassId root = engine.find(ids_[state.first + member]);
    buckets_[bucket].members[member].group = root == home ? home_group : origins_[root.index()].member;
  }
  state.has_changed = false;
}

}  // namespace tautomer::synth
