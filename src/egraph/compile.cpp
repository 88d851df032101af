#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "program.hpp"

namespace tautomer::egraph {
namespace {

/// Appends the builds of a pattern, which take slots from `next_slot` on, and returns the slot of its root.
Slot compile_side(const Rule& rule, const QueryPlan& plan, const Pattern& pattern, std::vector<Build>& builds,
                  Slot& next_slot) {
  if (pattern.empty()) refuse(rule, "a side of a conclusion is empty");
  const std::vector<bool> used = reachable(pattern);
  std::vector<Slot> slots(pattern.size());
  std::vector<std::uint32_t> levels(pattern.size());
  for (Term::Index node = 0; node < pattern.size(); ++node) {
    if (!used[node]) continue;
    const Op op = pattern.op(node);
    if (pattern.is_variable(node)) {
      if (op >= plan.bound.size() || !plan.bound[op]) refuse(rule, fmt::format("nothing binds variable {}", op));
      slots[node] = 1 + op;
      continue;
    }
    slots[node] = next_slot++;
    Build& build = builds.emplace_back(Build{op, {}, slots[node], slots[node]});
    for (const Term::Index child : pattern.children(node)) {
      build.children.push_back(slots[child]);
      if (!pattern.is_variable(child)) build.level = std::max(build.level, levels[child] + 1);
    }
    levels[node] = build.level;
  }
  return slots.back();
}

Action compile_action(const Rule& rule, const QueryPlan& plan, Reason position) {
  const auto inputs = static_cast<std::uint32_t>(plan.yield.size());
  Action action{.inputs = inputs,
                .slots = inputs,
                .reason = rule.reason.value_or(position),
                .declarative = !rule.apply && !rule.subsumes,
                .has_callback = rule.apply || rule.condition};
  const auto conclude = [&](Slot left, const Pattern& pattern) {
    const Slot right = compile_side(rule, plan, pattern, action.builds, action.slots);
    if (right >= inputs) action.builds.back().target = left;
    action.merges.emplace_back(left, right);
  };
  if (!rule.rhs.empty()) conclude(0, rule.rhs);
  for (const Equation& conclusion : rule.conclusions) {
    conclude(compile_side(rule, plan, conclusion.left, action.builds, action.slots), conclusion.right);
  }

  if (rule.subsumes && rule.lhs.is_variable(rule.lhs.root())) refuse(rule, "a variable is no node to subsume");
  Slot next_slot = inputs;
  action.left = compile_side(rule, plan, rule.lhs, action.left_builds, next_slot);
  return action;
}

bool is_plain(const Rule& rule, const Action& action) {
  return action.declarative && !rule.condition && !rule.rhs.empty() && rule.conclusions.empty() &&
         std::ranges::all_of(action.builds, [](const Build& build) { return build.children.size() <= 2; });
}

std::optional<std::uint32_t> height_of(const QueryPlan& plan) {
  std::vector<std::uint32_t> depths;  // Of the class in each register.
  std::uint32_t height = 0;
  for (const Scan& scan : plan.scans) {
    if (scan.source > RowSource::members) return std::nullopt;
    const std::uint32_t depth = scan.source == RowSource::members ? depths[scan.from] : 0;
    // A second row of the root's class is not found from below.
    if (scan.source == RowSource::members && depth == 0) return std::nullopt;
    height = std::max(height, depth);
    depths.resize(scan.out + 1, depth);
    depths.resize(depths.size() + (scan.arity == Scan::any_class ? 0 : scan.arity), depth + 1);
  }
  return height;
}

class Trie {
 public:
  void insert(QueryPlan plan, std::uint32_t rule) {
    std::size_t at = 0;
    for (Scan& scan : plan.scans) {
      at = nodes_[at].children.try_emplace(std::move(scan), nodes_.size()).first->second;
      if (at == nodes_.size()) nodes_.emplace_back();
    }
    nodes_[at].yields.push_back({rule, std::move(plan.yield)});
  }

  /// Lays the trie out breadth first.
  void lay_out(Program& program) {
    std::vector<Branch>& branches = program.branches;
    std::vector<std::size_t> origins;
    const auto append_children = [&](std::size_t parent, const auto& wanted) {
      const std::size_t first = branches.size();
      for (const auto& [scan, child] : nodes_[parent].children) {
        if (!wanted(scan)) continue;
        branches.push_back({.scan = scan, .yields = std::move(nodes_[child].yields)});
        origins.push_back(child);
      }
      mark_groups(branches, first);
      return static_cast<std::uint32_t>(branches.size());
    };
    program.first_any_class = append_children(0, [](const Scan& scan) { return scan.arity != Scan::any_class; });
    program.first_inner = append_children(0, [](const Scan& scan) { return scan.arity == Scan::any_class; });
    for (std::size_t at = 0; at < branches.size(); ++at) {
      branches[at].first_child = static_cast<std::uint32_t>(branches.size());
      const std::uint32_t last_child = append_children(origins[at], [](const Scan&) { return true; });
      branches[at].last_child = last_child;
    }
  }

 private:
  struct Entry {
    std::map<Scan, std::size_t> children;
    std::vector<Yield> yields;
  };

  static void mark_groups(std::vector<Branch>& branches, std::size_t first) {
    for (std::size_t end = branches.size(); end > first; --end) {
      Branch& branch = branches[end - 1];
      const bool continues = end < branches.size() && branches[end].scan.source == branch.scan.source &&
                             branches[end].scan.from == branch.scan.from;
      branch.group_end = continues ? branches[end].group_end : static_cast<std::uint32_t>(end);
    }
  }

  std::vector<Entry> nodes_ = std::vector<Entry>(1);
};

void note_needs(const Scan& scan, Program& program) {
  program.ops.push_back(scan.op);
  program.registers = std::max(program.registers, scan.out + 1 + (scan.arity == Scan::any_class ? 0 : scan.arity));
  program.needs_uses |= scan.source == RowSource::uses;
  const auto known = std::ranges::find_if(scan.checks, [&](const Check& check) { return check.equals < scan.out; });
  program.seeks_by_use |= scan.source == RowSource::members && known != scan.checks.end() && known->field != 1;
}

}  // namespace

Program compile(std::vector<Rule> rules, std::span<const Variable> known) {
  Program program;
  Trie trie;
  for (std::uint32_t position = 0; position < rules.size(); ++position) {
    QueryPlan plan = plan_search(rules[position], known);
    const Action& action = program.actions.emplace_back(compile_action(rules[position], plan, position));
    if (is_plain(rules[position], action)) program.plain_rules.push_back(position);
    program.is_repeatable.push_back(!action.has_callback || rules[position].depends_on_match_alone ? 1 : 0);
    program.depth = std::max(program.depth, static_cast<std::uint32_t>(plan.scans.size()));
    const std::optional<std::uint32_t> height = height_of(plan);
    program.height = height && program.height ? std::max(height, program.height) : std::nullopt;
    trie.insert(std::move(plan), position);
  }
  trie.lay_out(program);
  for (const Branch& branch : program.branches) note_needs(branch.scan, program);
  program.rules = std::move(rules);
  return program;
}

RuleSet::RuleSet(std::vector<Rule> rules) : program_(std::make_shared<Program>(compile(std::move(rules)))) {}

ClassId Match::operator[](std::string_view name) const {
  const auto number = static_cast<std::size_t>(std::ranges::find(variables, name) - variables.begin());
  if (number >= std::min(variables.size(), bindings.size()))
    throw Error(fmt::format("the rule has no variable {}", quote(name)));
  return bindings[number];
}

std::span<const Rule> RuleSet::rules() const { return program_->rules; }

}  // namespace tautomer::egraph
