#include <algorithm>

#include "rules.hpp"

namespace tautomer::schedule {
namespace {

bool has_loop(const loop::Site& site, loop::LoopKind kind) {
  return std::ranges::count(site.loops, kind, &loop::Loop::kind) != 0;
}

bool suits_threads(const loop::Site& site) {
  const loop::Block& block = *site.block;
  if (!block.fold || !is_unscheduled(site)) return false;
  double results = 1;
  double terms = 1;
  for (const loop::Axis& axis : block.axes) {
    if (!axis.extent.is_constant()) return false;
    (axis.reduces ? terms : results) *= static_cast<double>(axis.extent.constant_part());
  }
  return terms > 1 && (!reuses_operands(block) || (results < terms && results <= loop::max_gpu_threads));
}

/// How many of the first consumer's loops the reduction can lie under; 0 if it cannot join its consumers.
std::size_t fusable_depth(const Program& program, const loop::Site& site, std::span<const loop::Site> consumers) {
  if (consumers.empty() || program.buffer(site.block->name).role == loop::Role::output ||
      reuses_operands(*consumers[0].block))
    return 0;
  const loop::Site& first = consumers.front();
  std::size_t depth = 0;
  while (depth < std::min(common_depth(consumers), site.loops.size()) && !site.block->axes[depth].reduces &&
         !first.block->reduces_over(first.loops[depth]->name) && first.loops[depth]->kind != loop::LoopKind::gpu_thread)
    ++depth;
  const bool can_have_threads = has_loop(first, loop::LoopKind::gpu_thread) ||
                                (!first.own_loops().empty() && first.loops.back()->kind == loop::LoopKind::serial);
  return can_have_threads ? depth : 0;
}

}  // namespace

Fork cross_thread_reduction(Schedule& schedule, const std::string& block, const Parameters& parameters) {
  if (block == "root" || !suits_threads(site_of(schedule.program(), block))) return {};
  Schedule fork = schedule;
  const loop::Site site = site_of(schedule.program(), block);
  const std::vector<loop::Site> consumers = consumers_of(schedule.program(), block);
  const Ref own = fork.make("block", {block});
  Argument width = sample_among(fork, parameters.reduction_widths, 128);

  if (const std::size_t depth = fusable_depth(schedule.program(), site, consumers)) {
    const Ref consumer = fork.run("consumers", {own}).front();
    std::vector<Ref> loops = fork.run("loops", {consumer});
    if (const loop::Loop* threads = consumers.front().innermost_thread_loop()) {
      const auto position = std::ranges::find(consumers.front().loops, threads) - consumers.front().loops.begin();
      width = fork.make("extent", {loops[static_cast<std::size_t>(position)]});
    } else {
      const std::vector<Ref> parts = fork.run("split", {loops.back(), inferred, width});
      fork.run("bind", {parts[1], "thread"});
      loops.back() = parts[0];
    }
    fork.run("compute_at", {own, loops[depth - 1]});
    fork.run("set_scope", {own, "shared"});
  }
  const std::vector<Ref> loops = fork.run("own_loops", {own});
  const auto terms = static_cast<std::size_t>(std::ranges::count(site.block->axes, true, &loop::Axis::reduces));
  const Ref fused = fork.make("fuse", as_arguments(std::span(loops).last(terms)));
  fork.run("bind", {fork.run("split", {fused, inferred, width})[1], "thread"});
  return fork;
}

Fork auto_bind(Schedule& schedule, const std::string& block, const Parameters& parameters) {
  if (block == "root") return {};
  const loop::Site site = site_of(schedule.program(), block);
  if (!site.loops.empty() && site.loops.front()->kind != loop::LoopKind::serial &&
      site.loops.front()->kind != loop::LoopKind::gpu_thread)
    return {};
  const auto has_threads = [&](const loop::Site& other) {
    return !site.loops.empty() && !other.loops.empty() && other.loops.front() == site.loops.front() &&
           has_loop(other, loop::LoopKind::gpu_thread);
  };
  const bool is_threaded = std::ranges::any_of(sites_of(schedule.program()), has_threads);
  const std::size_t leading = leading_spatial_loops(site, schedule.program());

  const Ref own = schedule.make("block", {block});
  const std::vector<Ref> loops = schedule.run("loops", {own});
  const Ref fused = leading == 0 ? schedule.make("add_unit_loop", {own})
                                 : schedule.make("fuse", as_arguments(std::span(loops).first(leading)));
  const auto is_shared = [&](const loop::Site& other) {
    return other.block->window && other.loops.front()->name == schedule.name_of(fused) &&
           schedule.program().buffer(other.block->name).scope == loop::Scope::shared;
  };
  if (is_threaded || std::ranges::any_of(sites_of(schedule.program()), is_shared)) {
    schedule.run("bind", {fused, "block"});
    return {};
  }
  const loop::Size extent = loop_named(schedule.program(), schedule.name_of(fused)).extent;
  std::vector<Ref> parts;
  if (extent.is_constant() && extent.constant_part() <= parameters.most_blocks * loop::max_gpu_threads) {
    std::vector<std::int64_t> widths = parameters.block_widths;
    std::erase_if(widths, [&](std::int64_t width) { return width > extent.constant_part(); });
    if (widths.empty()) widths = {std::clamp<std::int64_t>(extent.constant_part(), 1, loop::max_gpu_threads)};
    parts = schedule.run(
        "split", {fused, inferred, widths.size() == 1 ? Argument(widths[0]) : sample_among(schedule, widths, 256)});
  } else {
    parts = schedule.run("split", {fused, inferred, parameters.most_blocks,
                                   std::min(std::ranges::max(parameters.block_widths), parameters.sure_threads)});
    std::ranges::rotate(parts, parts.begin() + 1);
    schedule.run("reorder", as_arguments(parts));
  }
  schedule.run("bind", {parts[0], "block"});
  schedule.run("bind", {parts[1], "thread"});
  return {};
}

}  // namespace tautomer::schedule
