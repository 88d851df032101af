// The edits that move, copy and remove blocks.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "nests.hpp"
#include "tautomer/eval/interpreter.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::schedule {
namespace {

using loop::Block;
using loop::Site;

/// Inlining stops here, which bounds the depth of all recursion over values.
constexpr std::size_t largest_value = 400;

loop::Buffer& buffer_named(Program& program, const std::string& name) {
  return const_cast<loop::Buffer&>(program.buffer(name));
}

void require_alone(const Site& site) {
  if (!site.is_alone()) throw Error(fmt::format("{} shares its nest with other blocks", site.block->name));
}

/// How many terms an element has, which is 1 without a fold. Throws an `Error` if they are too many to write out.
std::int64_t term_count(const Block& block) {
  constexpr std::int64_t most_terms = 7;
  std::int64_t count = 1;
  for (const loop::Axis& axis : block.axes) {
    if (!axis.reduces) continue;
    const std::int64_t extent = axis.extent.is_constant() ? axis.extent.constant_part() : 0;
    if (extent < 1 || extent > most_terms / count)
      throw Error(fmt::format("{} is a reduction, and has not from 1 to {} terms", block.name, most_terms));
    count *= extent;
  }
  return count;
}

/// The element of a block at `indices`, with its fold written out.
loop::Value element_of(const Block& block, std::span<const loop::Index> indices) {
  loop::Value total;
  for (std::int64_t term = 0; term < term_count(block); ++term) {
    loop::Substitution substitution;
    std::int64_t rest = term;
    for (std::size_t at = block.axes.size(); at-- > 0;) {
      const loop::Axis& axis = block.axes[at];
      substitution.emplace(axis.name, axis.reduces ? loop::Size(rest % axis.extent.constant_part()) : indices[at]);
      if (axis.reduces) rest /= axis.extent.constant_part();
    }
    const loop::Value value = substitute(block.value, substitution);
    total = total ? loop::call(eval::function_of(block.fold.value()), {total, value}) : value;
  }
  return total;
}

void check_inlining(const Program& program, const std::string& name) {
  const Site site = site_of(program, name);

  if (program.buffer(name).role == loop::Role::output) throw Error(fmt::format("{} is an output", name));
  require_alone(site);
  const std::size_t own_size = nodes_of(site.block->value).size() * static_cast<std::size_t>(term_count(*site.block));
  for (const Site& consumer : consumers_of(program, name)) {
    const auto uses =
        static_cast<std::size_t>(std::ranges::count(loads_of(consumer.block->value), name, &loop::Expression::name));
    if (nodes_of(consumer.block->value).size() + (uses * own_size) > largest_value)
      throw Error(fmt::format("the value of {} would grow past {} nodes", consumer.block->name, largest_value));
  }
}

/// What covers both. Nothing if that is not known, or its length would vary.
std::optional<loop::Interval> hull(const std::optional<loop::Interval>& a, const std::optional<loop::Interval>& b) {
  const auto lower = [](const loop::Index& x, const loop::Index& y) {
    return !(x - y).is_size() ? std::nullopt : std::optional(y + minimum((x - y).offset(), 0));
  };
  if (!a || !b) return std::nullopt;
  const std::optional<loop::Index> low = lower(a->low, b->low);
  const std::optional<loop::Index> high = lower(a->high * -1, b->high * -1);
  if (!low || !high || !(*high + *low).is_size()) return std::nullopt;
  return loop::Interval{*low, *high * -1};
}

/// The elements of a buffer that its consumers read while the `fixed` loops stand still.
loop::Window region_read(const loop::Buffer& buffer, std::span<const Site> consumers,
                         const std::set<std::string>& fixed) {
  loop::Window window;
  for (std::size_t axis = 0; axis < buffer.type.rank(); ++axis) {
    std::optional<std::optional<loop::Interval>> range;
    for (const Site& consumer : consumers) {
      for (const loop::Expression* load : loads_of(consumer.block->value)) {
        if (load->name != buffer.name) continue;
        const auto own = bounds(substitute(load->indices[axis], consumer.block->bindings()),
                                [&](const std::string& name) { return !fixed.contains(name); });
        range = hull(range.value_or(own), own);
      }
    }
    const loop::Size& whole = buffer.type.shape[axis];
    const loop::Index length = range && *range ? (*range)->high - (*range)->low + 1 : whole;
    const bool is_whole = is_nonnegative(length - whole) || !is_nonnegative(length);
    window.origin.push_back(is_whole ? 0 : range.value().value().low);
    window.shape.push_back(is_whole ? whole : length.offset());
  }
  return window;
}

/// Whether the consumer is sure to read every element, each for the one of its own at the same place.
bool reads_all(const Program& program, const Site& consumer, const loop::Buffer& buffer) {
  const Block& block = *consumer.block;
  const auto is_in_place = [&](const loop::Expression* load) {
    const auto is_axis = [](const loop::Index& index, const loop::Axis& axis) {
      return index == (axis.extent == 1 ? 0 : axis.variable());
    };
    return load->name != buffer.name || std::ranges::equal(load->indices, block.axes, is_axis);
  };
  return !block.window && program.buffer(block.name).type.shape == buffer.type.shape &&
         std::ranges::all_of(loads_of(block.value), is_in_place);
}

struct Attachment {
  std::size_t position;
  loop::Statement nest;
  loop::Window window;
};

/// `namer` names the new loops.
Attachment attach(const Program& program, const std::string& name, const std::string& loop, Program& namer) {
  const Site site = site_of(program, name);
  require_alone(site);
  const loop::Buffer& buffer = program.buffer(name);
  const std::vector<Site> consumers = consumers_of(program, name);
  if (consumers.empty()) throw Error(fmt::format("{} has no consumer", name));
  const std::span<const loop::Loop* const> around = std::span(consumers.front().loops).first(common_depth(consumers));
  const auto chosen = std::ranges::find(around, loop, &loop::Loop::name);
  if (chosen == around.end()) throw Error(fmt::format("{} is no loop around all consumers of {}", quote(loop), name));
  const auto is_thorough = [&](const Site& consumer) { return reads_all(program, consumer, buffer); };
  if (buffer.role == loop::Role::output && (site.block->fold || !std::ranges::all_of(consumers, is_thorough)))
    throw Error(fmt::format("{} is an output, which must be written once and whole", name));

  std::set<std::string> fixed;
  for (const loop::Loop* outer : std::span(around.begin(), chosen + 1)) {
    if (outer->kind != loop::LoopKind::gpu_thread || buffer.scope != loop::Scope::shared) fixed.insert(outer->name);
  }
  const std::size_t position = nest_with(program, loop, true);
  Attachment result{position, program.nests[position], region_read(buffer, consumers, fixed)};
  std::vector<loop::Statement>& body = statement_in(result.nest, loop, true).loop()->body;
  const auto holds_first = [&](const loop::Statement& inner) {
    return find_in(inner, consumers.front().block->name, false) != nullptr;
  };
  body.insert(std::ranges::find_if(body, holds_first), nest_for(*site.block, namer, result.window));
  check_nest(result.nest, program);
  return result;
}

/// A block that copies `from` to `to`.
loop::Statement copying(Program& program, const std::string& to, const loop::Buffer& from) {
  Block block{.name = to};
  std::vector<loop::Index> indices;
  for (const loop::Size& extent : from.type.shape) {
    block.axes.push_back({fmt::format("v{}", indices.size()), extent});
    indices.push_back(extent == 1 ? 0 : block.axes.back().variable());
  }
  block.set_value(loop::load(from.name, from.type.element, std::move(indices)));
  return nest_for(std::move(block), program);
}

loop::Buffer add_temporary(Program& program, const std::string& stem, ir::Type type) {
  type.element = loop::working_type(type.element);
  return program.buffers.emplace_back(loop::Buffer{program.new_buffer_name(stem), std::move(type)});
}

auto nest_at(Program& program, std::size_t position) {
  return program.nests.begin() + static_cast<std::ptrdiff_t>(position);
}

}  // namespace

bool can_inline(const Program& program, const std::string& block) try {
  check_inlining(program, block);
  return true;
} catch (const Error&) {
  return false;
}

void inline_block(Program& program, const std::string& block) {
  check_inlining(program, block);
  const Block inlined = *site_of(program, block).block;
  const auto element = [&](const loop::Expression& load) { return element_of(inlined, load.indices); };
  for (const Site& consumer : consumers_of(program, block))
    const_cast<Block*>(consumer.block)->set_value(replace_loads(consumer.block->value, block, element));
  program.nests.erase(nest_at(program, nest_with(program, inlined.name, false)));
  std::erase_if(program.buffers, [&](const loop::Buffer& buffer) { return buffer.name == inlined.name; });
}

void compute_at(Program& program, const std::string& block, const std::string& loop) {
  Attachment attached = attach(program, block, loop, program);
  const std::size_t old_position = nest_with(program, block, false);
  program.nests[attached.position] = std::move(attached.nest);
  program.nests.erase(nest_at(program, old_position));
}

std::optional<loop::Window> window_at(const Program& program, const std::string& block, const std::string& loop) try {
  Program namer{.loops_named = program.loops_named};
  return attach(program, block, loop, namer).window;
} catch (const Error&) {
  return std::nullopt;
}

void set_scope(Program& program, const std::string& block, loop::Scope scope) {
  const loop::Statement& nest = program.nests[nest_with(program, block, false)];
  loop::Buffer& buffer = buffer_named(program, block);
  if (buffer.role != loop::Role::temporary) throw Error(fmt::format("{} is an output, and stays global", block));
  const loop::Scope before = std::exchange(buffer.scope, scope);
  try {
    check_nest(nest, program);
  } catch (const Error&) {
    buffer.scope = before;
    throw;
  }
}

void annotate(Program& program, const std::string& block, const std::string& key, std::int64_t value) {
  if (key.empty() || key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string::npos)
    throw Error(fmt::format("{} is no name for an annotation", quote(key)));
  (block == "root" ? program.annotations : const_cast<Block*>(site_of(program, block).block)->annotations)[key] = value;
}

std::string cache_read(Program& program, const std::string& block, const std::string& buffer) {
  const std::size_t position = nest_with(program, block, false);
  Block& reader = *statement_in(program.nests[position], block, false).block();
  if (!reader.reads(buffer)) throw Error(fmt::format("{} does not read {}", block, quote(buffer)));
  if (find_in(program.nests[position], buffer, false) != nullptr)
    throw Error(fmt::format("{} is computed in the nest of {}", buffer, block));
  const loop::Buffer source = program.buffer(buffer);
  const loop::Buffer copy = add_temporary(program, buffer + "_staged", source.type);
  reader.set_value(replace_loads(reader.value, source.name, [&](const loop::Expression& load) {
    return loop::load(copy.name, copy.type.element, load.indices);
  }));
  loop::Statement nest = copying(program, copy.name, source);
  program.nests.insert(nest_at(program, position), std::move(nest));
  return copy.name;
}

std::string cache_write(Program& program, const std::string& block) {
  require_alone(site_of(program, block));
  const std::size_t position = nest_with(program, block, false);
  const loop::Buffer own = add_temporary(program, block + "_partial", program.buffer(block).type);
  loop::Statement nest = copying(program, block, own);
  statement_in(program.nests[position], block, false).block()->name = own.name;
  program.nests.insert(nest_at(program, position + 1), std::move(nest));
  return own.name;
}

}  // namespace tautomer::schedule
