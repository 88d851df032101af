// The edits that change loops.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "nests.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::schedule {
namespace {

using loop::Index;
using loop::Loop;
using loop::Size;
using loop::Statement;

void require_serial(const Loop& one) {
  if (one.kind != loop::LoopKind::serial) throw Error(fmt::format("loop {} is bound already", one.name));
}

void rebind(Statement& statement, const loop::Substitution& substitution) {
  for_each_block(statement, [&](loop::Block& block) {
    for (loop::Axis& axis : block.axes) axis.binding = substitute(axis.binding, substitution);
    for (loop::Less& part : block.predicate) part = substitute(part, substitution);
    if (!block.window) return;
    for (Index& start : block.window->origin) start = substitute(start, substitution);
  });
}

Loop* only_inner_loop(Loop& outer) { return outer.body.size() == 1 ? outer.body.front().loop() : nullptr; }

}  // namespace

std::string fuse(Program& program, const Names& loops) {
  if (loops.empty()) throw Error("there are no loops to fuse");
  const std::size_t position = nest_with(program, loops.front(), true);
  if (loops.size() == 1) return loops.front();
  Statement nest = program.nests[position];
  Statement& outermost = statement_in(nest, loops.front(), true);
  std::vector<Loop*> chain;
  ir::Shape extents;
  for (const std::string& name : loops) {
    Loop* next = chain.empty() ? outermost.loop() : only_inner_loop(*chain.back());
    if (next == nullptr || next->name != name)
      throw Error(fmt::format("{} is not all that loop {} holds", quote(name), chain.back()->name));
    require_serial(*next);
    extents.push_back(chain.emplace_back(next)->extent);
  }
  for_each_block(outermost, [&](const loop::Block& block) {
    const auto reduces = [&](const Loop* one) { return one->extent != 1 && block.reduces_over(one->name); };
    const auto is_spatial = [&](const Loop* one) { return one->extent != 1 && !reduces(one); };
    if (std::ranges::any_of(chain, reduces) && std::ranges::any_of(chain, is_spatial))
      throw Error(fmt::format("a reduce loop of {} cannot be fused with a spatial one", block.name));
  });
  Loop fused{program.new_loop_name(), product(extents), loop::LoopKind::serial, std::move(chain.back()->body)};
  const std::vector<Index> counters = unflatten(fused.variable(), extents);
  loop::Substitution substitution;
  for (std::size_t at = 0; at < loops.size(); ++at) substitution.emplace(loops[at], counters[at]);
  std::string name = fused.name;
  outermost = {std::move(fused)};
  rebind(outermost, substitution);
  commit(program, position, std::move(nest));
  return name;
}

Names split(Program& program, const std::string& loop, std::span<const std::int64_t> factors) {
  if (std::ranges::count(factors, inferred) != 1 ||
      std::ranges::any_of(factors, [](auto factor) { return factor < 1 && factor != inferred; }))
    throw Error("a split needs positive factors, and one that is inferred");
  const std::size_t position = nest_with(program, loop, true);
  Statement nest = program.nests[position];
  Statement& place = statement_in(nest, loop, true);
  require_serial(*place.loop());
  const Size extent = place.loop()->extent;
  Size given = 1;
  for (const std::int64_t factor : factors) given *= std::abs(factor);

  std::vector<Loop> parts;
  Names names;
  Index counter;
  for (const std::int64_t factor : factors) {
    parts.push_back({names.emplace_back(program.new_loop_name()),
                     factor == inferred ? ir::floor_div(extent + given - 1, given) : Size(factor)});
    counter = counter * parts.back().extent + parts.back().variable();
  }
  rebind(place, {{loop, counter}});
  if (const loop::Less limit{counter, extent}; !limit.is_always())
    for_each_block(place, [&](loop::Block& block) { block.predicate.push_back(limit); });
  std::vector<Statement> body = std::move(place.loop()->body);
  for (Loop& part : std::views::reverse(parts)) {
    part.body = std::exchange(body, {});
    body.push_back({std::move(part)});
  }
  place = std::move(body.front());
  commit(program, position, std::move(nest));
  return names;
}

void reorder(Program& program, const Names& loops) {
  if (loops.empty()) return;
  const std::size_t position = nest_with(program, loops.front(), true);
  Statement nest = program.nests[position];
  std::vector<Loop> headers;
  Statement* outermost = &statement_in(nest, loops.front(), true);
  for (const std::string& name : loops) {
    if (std::ranges::count(loops, name) != 1) throw Error(fmt::format("loop {} is listed twice", name));
    Statement& one = statement_in(nest, name, true);
    headers.push_back({name, one.loop()->extent, one.loop()->kind});
    if (find_in(one, outermost->loop()->name, true) != nullptr) outermost = &one;
  }
  auto next = headers.begin();
  for (Loop* one = outermost->loop(); next != headers.end(); one = only_inner_loop(*one)) {
    if (one == nullptr) throw Error("loops can be reordered only where each holds nothing but the next");
    if (std::ranges::count(loops, one->name) == 0) continue;
    next->body = std::move(one->body);
    *one = std::move(*next++);
  }
  commit(program, position, std::move(nest));
}

void bind(Program& program, const std::string& loop, loop::LoopKind kind) {
  const std::size_t position = nest_with(program, loop, true);
  Statement nest = program.nests[position];
  Loop& one = *statement_in(nest, loop, true).loop();
  require_serial(one);
  one.kind = kind;
  commit(program, position, std::move(nest));
}

std::string add_unit_loop(Program& program, const std::string& block) {
  const std::size_t position = nest_with(program, block, false);
  std::string name = program.new_loop_name();
  commit(program, position, {Loop{name, 1, loop::LoopKind::serial, {program.nests[position]}}});
  return name;
}

}  // namespace tautomer::schedule
