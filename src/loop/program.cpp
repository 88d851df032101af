#include "tautomer/loop/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "tautomer/support/error.hpp"

namespace tautomer::loop {
namespace {

void list_sites(const Statement& statement, std::vector<const Loop*>& around, std::vector<Site>& sites) {
  if (const Block* block = statement.block()) return sites.push_back({block, around});
  around.push_back(statement.loop());
  for (const Statement& inner : statement.loop()->body) list_sites(inner, around, sites);
  around.pop_back();
}

void check_loop(const Site& site, std::size_t depth) {
  constexpr std::int64_t most_unrolled = 512;
  const Loop& loop = *site.loops[depth];
  const auto refuse = [&](std::string_view why) { throw Error(fmt::format("loop {} {}", loop.name, why)); };
  const auto is_at_most = [&](std::int64_t limit) {
    return loop.extent.is_constant() && loop.extent.constant_part() <= limit;
  };
  const bool reduces = site.block->reduces_over(loop.name);
  switch (loop.kind) {
    case LoopKind::serial: break;
    case LoopKind::parallel:
    case LoopKind::gpu_block:
      if (depth != 0) refuse("is not outermost, so its iterations cannot be shared out");
      if (reduces) refuse(fmt::format("runs over the terms of {}, which would race", site.block->name));
      break;
    case LoopKind::vector:
      if (depth + 1 != site.loops.size() || loop.body.size() != 1)
        refuse("must hold one block and no loop to be a vector");
      break;
    case LoopKind::unrolled:
      if (!is_at_most(most_unrolled))
        refuse(fmt::format("needs a fixed extent of at most {} to be unrolled", most_unrolled));
      break;
    case LoopKind::gpu_thread:
      if (!is_at_most(max_gpu_threads))
        refuse(fmt::format("needs a fixed extent of at most {} for threads", max_gpu_threads));
      if (&loop != site.innermost_thread_loop() && site.block->varies_with(loop.name))
        refuse(fmt::format("has another loop of threads around {}, which depends on both", site.block->name));
      if (!reduces) break;
      for (auto inner = std::ranges::find(site.loops, site.outermost_reduction()); inner != site.loops.end(); ++inner) {
        if ((*inner)->extent != 1 && !site.block->reduces_over((*inner)->name))
          refuse(fmt::format("combines {} across threads, so its spatial loop {} must lie outside", site.block->name,
                             (*inner)->name));
      }
  }
}

void check_home(const Site& site, std::span<const Site> nest, const Buffer& buffer) {
  const Home home = home_of(site, nest, buffer.scope);
  if (!home.is_shared) return;
  if (buffer.scope == Scope::local)
    throw Error(fmt::format("{} is local, but several threads would use it", buffer.name));
  for (const Loop* loop : site.loops) {
    if (loop->kind == LoopKind::gpu_thread && site.block->varies_with(loop->name))
      throw Error(
          fmt::format("threads would share {}, but each iteration of {} needs another part", buffer.name, loop->name));
    if (loop == home.loop) return;
  }
}

}  // namespace

void Block::set_value(Value new_value) {
  value = std::move(new_value);
  sources.clear();
  for (const Expression* node : nodes_of(value)) {
    if (node->kind == Expression::Kind::load && !reads(node->name)) sources.push_back(node->name);
  }
}

bool Block::reads(const std::string& buffer) const { return std::ranges::find(sources, buffer) != sources.end(); }

Substitution Block::bindings() const {
  Substitution all;
  for (const Axis& axis : axes) all.emplace(axis.name, axis.binding);
  return all;
}

std::vector<Index> Block::target() const {
  std::vector<Index> indices;
  for (const Axis& axis : axes) {
    if (!axis.reduces) indices.push_back(axis.binding);
  }
  return indices;
}

bool Block::reduces_over(const std::string& variable) const {
  return std::ranges::any_of(axes,
                             [&](const Axis& axis) { return axis.reduces && depends_on(axis.binding, variable); });
}

bool Block::varies_with(const std::string& variable) const {
  return std::ranges::any_of(axes, [&](const Axis& axis) { return depends_on(axis.binding, variable); }) ||
         std::ranges::any_of(predicate, [&](const Less& part) { return depends_on(part.slack(), variable); });
}

const Buffer& Program::buffer(const std::string& name) const {
  const auto found = std::ranges::find(buffers, name, &Buffer::name);
  if (found == buffers.end()) throw Error(fmt::format("there is no buffer {}", quote(name)));
  return *found;
}

std::string Program::new_buffer_name(const std::string& stem) const {
  std::string name = stem;
  for (std::size_t count = buffers.size(); std::ranges::find(buffers, name, &Buffer::name) != buffers.end(); ++count)
    name = fmt::format("{}_{}", stem, count);
  return name;
}

Statement nest_for(Block block, Program& program, const std::optional<Window>& window) {
  std::vector<Loop> loops;
  block.predicate.clear();
  block.window = window;
  for (Axis& axis : block.axes) {
    const bool is_part = window && !axis.reduces;
    const std::size_t at = loops.size();
    loops.push_back({program.new_loop_name(), is_part ? window->shape[at] : axis.extent});
    axis.binding = loops.back().variable() + (is_part ? window->origin[at] : Index());
    for (const Less& limit : {Less{-1, axis.binding}, Less{axis.binding, axis.extent}}) {
      if (!limit.is_always()) block.predicate.push_back(limit);
    }
  }
  Statement nest{std::move(block)};
  for (Loop& loop : std::views::reverse(loops)) {
    loop.body.push_back(std::move(nest));
    nest = {std::move(loop)};
  }
  return nest;
}

std::span<const Loop* const> Site::own_loops() const {
  std::size_t first = loops.size();
  while (first > 0 && loops[first - 1]->body.size() == 1) --first;
  return std::span(loops).subspan(first);
}

const Loop* Site::outermost_reduction() const {
  const auto found = std::ranges::find_if(loops, [&](const Loop* loop) { return block->reduces_over(loop->name); });
  return found == loops.end() ? nullptr : *found;
}

const Loop* Site::innermost_thread_loop() const {
  const Loop* found = nullptr;
  for (const Loop* loop : loops) found = loop->kind == LoopKind::gpu_thread ? loop : found;
  return found;
}

std::vector<Site> sites_of(const Statement& nest) {
  std::vector<const Loop*> around;
  std::vector<Site> sites;
  list_sites(nest, around, sites);
  return sites;
}

std::vector<Site> sites_of(const Program& program) {
  std::vector<const Loop*> around;
  std::vector<Site> sites;
  for (const Statement& nest : program.nests) list_sites(nest, around, sites);
  return sites;
}

std::size_t common_depth(std::span<const Site> sites) {
  std::size_t depth = sites.front().loops.size();
  for (const Site& site : sites) {
    const auto parting = std::ranges::mismatch(sites.front().loops, site.loops).in2;
    depth = std::min(depth, static_cast<std::size_t>(parting - site.loops.begin()));
  }
  return depth;
}

Home home_of(const Site& site, std::span<const Site> nest, Scope scope) {
  std::vector<Site> users{site};
  std::ranges::copy_if(nest, std::back_inserter(users),
                       [&](const Site& other) { return other.block->reads(site.block->name); });
  const std::size_t depth = common_depth(users);
  if (depth == 0 || users.size() == 1)
    throw Error(fmt::format("{} has a window, but no loop in common with a consumer", site.block->name));
  const auto has_own_threads = [&](const Site& user) {
    return std::ranges::count(std::span(user.loops).subspan(depth), LoopKind::gpu_thread, &Loop::kind) != 0;
  };
  return {site.loops[depth - 1], scope == Scope::shared || std::ranges::any_of(users, has_own_threads)};
}

void check_nest(const Statement& nest, const Program& program) {
  const std::vector<Site> sites = sites_of(nest);
  for (const Site& site : sites) {
    for (std::size_t depth = 0; depth < site.loops.size(); ++depth) check_loop(site, depth);
    if (site.block->window) check_home(site, sites, program.buffer(site.block->name));
  }
}

}  // namespace tautomer::loop
