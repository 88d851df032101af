// The short rules, what all rules share, and the loop that runs them.
#include "rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "nests.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::schedule {
namespace {

bool is_costly(const loop::Expression* node) {
  if (node->kind != loop::Expression::Kind::call) return node->kind == loop::Expression::Kind::lookup;
  const bool squares = node->function == ir::Function::pow && node->operands[1]->number == 2;
  return !squares && (is_approximated(node->function) || node->function == ir::Function::div ||
                      node->function == ir::Function::remainder);
}

double iterations_of(const Schedule& schedule, const loop::Block& block) {
  double count = 1;
  for (const loop::Axis& axis : block.axes) count *= schedule.typical(axis.extent);
  return count;
}

constexpr std::size_t most_inlined_atoms = 24;

std::size_t atom_count(const loop::Index& index) {
  std::size_t count = 0;
  for (const loop::Index::Term& term : index.terms())
    count += 1 + (term.atom.dividend ? atom_count(*term.atom.dividend) : 0);
  return count;
}

}  // namespace

bool is_unscheduled(const loop::Site& site) {
  return site.is_alone() &&
         std::ranges::equal(site.loops, site.block->axes, [](const loop::Loop* one, const loop::Axis& axis) {
           return one->kind == loop::LoopKind::serial && axis.binding == one->variable() && one->extent == axis.extent;
         });
}

bool reads_along(const loop::Expression& load, const loop::Axis& axis) {
  return std::ranges::any_of(load.indices, [&](const loop::Index& index) { return depends_on(index, axis.name); });
}

bool reuses_operands(const loop::Block& block) {
  return std::ranges::any_of(loads_of(block.value), [&](const loop::Expression* load) {
    const auto is_term = [&](const loop::Axis& axis) { return axis.reduces && reads_along(*load, axis); };
    const auto repeats = [&](const loop::Axis& axis) {
      return !axis.reduces && axis.extent != 1 && !reads_along(*load, axis);
    };
    return std::ranges::any_of(block.axes, is_term) && std::ranges::any_of(block.axes, repeats);
  });
}

std::size_t leading_spatial_loops(const loop::Site& site, const Program& program) {
  const std::vector<loop::Site> nest = sites_of(program.nests[nest_with(program, site.block->name, false)]);
  std::size_t count = 0;
  for (const loop::Loop* one : site.loops) {
    const auto reduces = [&](const loop::Site& any) { return any.block->reduces_over(one->name); };
    if (one->kind != loop::LoopKind::serial || std::ranges::any_of(nest, reduces)) break;
    ++count;
    if (one->body.size() != 1) break;
  }
  return count;
}

Ref sample_among(Schedule& schedule, std::span<const std::int64_t> candidates, std::int64_t preferred) {
  std::vector<Argument> arguments{preferred};
  arguments.insert(arguments.end(), candidates.begin(), candidates.end());
  return schedule.make("sample", std::move(arguments));
}

/// Inlining a block into its one producer gives what inlining that producer does, which happens in the producer's turn.
Fork auto_inline(Schedule& schedule, const std::string& block, const Parameters& /*parameters*/) {
  constexpr double most_cheap_repeats = 4;
  if (block == "root" || !can_inline(schedule.program(), block)) return {};
  const loop::Block& own = *site_of(schedule.program(), block).block;
  // Inlining puts one index into another, so along a chain of reshapes they would grow exponentially.
  for (const loop::Expression* load : loads_of(own.value)) {
    if (std::ranges::any_of(load->indices,
                            [](const loop::Index& index) { return atom_count(index) > most_inlined_atoms; }))
      return {};
  }
  double terms = 1;
  for (const loop::Axis& axis : own.axes) terms *= axis.reduces ? schedule.typical(axis.extent) : 1;
  double reads = 0;
  for (const loop::Site& consumer : consumers_of(schedule.program(), block)) {
    const auto loads = std::ranges::count(loads_of(consumer.block->value), block, &loop::Expression::name);
    reads += static_cast<double>(loads) * iterations_of(schedule, *consumer.block);
  }
  const double allowed = terms > 1 || std::ranges::any_of(nodes_of(own.value), is_costly) ? 1 : most_cheap_repeats;
  if (reads * terms <= allowed * iterations_of(schedule, own))
    schedule.run("inline", {schedule.make("block", {block})});
  return {};
}

Fork random_compute_location(Schedule& schedule, const std::string& block, const Parameters& /*parameters*/) {
  if (block == "root" || !is_unscheduled(site_of(schedule.program(), block)) ||
      consumers_of(schedule.program(), block).empty())
    return {};
  const Ref own = schedule.make("block", {block});
  schedule.run("compute_at", {own, schedule.make("sample_location", {own})});
  return {};
}

Fork parallelize_vectorize_unroll(Schedule& schedule, const std::string& block, const Parameters& parameters) {
  if (block != "root") return {};
  const Ref root = schedule.make("block", {block});
  if (parameters.jobs_per_core != -1)
    schedule.run("annotate", {root, "parallel", parameters.cores * parameters.jobs_per_core});
  if (parameters.vector_limit != -1) schedule.run("annotate", {root, "vector", parameters.vector_limit});
  const auto reduces = [](const loop::Site& site) { return site.block->fold.has_value(); };
  if (!parameters.unroll_limits.empty() && std::ranges::any_of(sites_of(schedule.program()), reduces))
    schedule.run("annotate", {root, "unroll", sample_among(schedule, parameters.unroll_limits, 16)});
  return {};
}

std::vector<std::string> default_rules(bool gpu) {
  if (gpu) return {"auto-inline", "multi-level-tiling", "cross-thread-reduction", "auto-bind"};
  return {"auto-inline", "multi-level-tiling", "random-compute-location", "parallelize-vectorize-unroll"};
}

Sketches sketches_of(const Schedule& start, std::span<const std::string> rules, const Parameters& parameters) {
  constexpr std::array functions{
      auto_inline, multi_level_tiling, cross_thread_reduction, random_compute_location, parallelize_vectorize_unroll,
      auto_bind};
  Sketches sketches{{start}};
  for (const std::string& name : rules) {
    const auto position = static_cast<std::size_t>(std::ranges::find(rule_names, name) - rule_names.begin());
    if (position == rule_names.size())
      throw Error(fmt::format("there is no rule {}{}", quote(name),
                              suggestion(name, Names(rule_names.begin(), rule_names.end()))));
    const auto rule = functions[position];
    if (parameters.gpu ? rule == parallelize_vectorize_unroll : rule == auto_bind || rule == cross_thread_reduction)
      throw Error(fmt::format("the rule {} is for a {}", quote(name), parameters.gpu ? "CPU" : "GPU"));

    const std::vector<Schedule> before = std::exchange(sketches.all, {});
    for (std::size_t at = 0; at < before.size(); ++at) {
      Names blocks;
      for (const loop::Site& site : sites_of(before[at].program())) blocks.push_back(site.block->name);
      blocks.emplace_back("root");
      const std::size_t first = sketches.all.size();
      sketches.all.push_back(before[at]);
      for (const std::string& block : std::views::reverse(blocks)) {
        for (std::size_t variant = first, end = sketches.all.size(); variant < end; ++variant) {
          Fork fork = rule(sketches.all[variant], block, parameters);
          const bool has_room = sketches.all.size() + (before.size() - at - 1) < max_sketches;
          sketches.is_complete &= !fork || has_room;
          if (fork && has_room) sketches.all.push_back(std::move(*fork));
        }
      }
    }
  }
  return sketches;
}

}  // namespace tautomer::schedule
