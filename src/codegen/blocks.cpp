#include "blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace tautomer::codegen {
namespace {

using loop::Loop;

/// A total that has taken this many terms is put aside, so that the rounding error of a sum hardly grows with it.
constexpr double terms_per_total = 128;
/// A value of fewer parts waits for its total, unless there are several.
constexpr std::size_t light_value = 12;
constexpr std::int64_t totals_in_flight = 4;

}  // namespace

BlockWriter::BlockWriter(Code& code, const NestPlan& plan, const loop::Site& site)
    : code_(code),
      plan_(plan),
      site_(site),
      block_(*site.block),
      type_(loop::working_type(block_.value->type)),
      value_(substitute(block_.value, block_.bindings())),
      own_depth_(site.loops.size() - site.own_loops().size()),
      takes_vectors_(!plan.machine.is_gpu() && type_ == ir::ElementType::f32 && !site.loops.empty() &&
                     site.loops.back()->kind == loop::LoopKind::vector && site.loops.back()->extent != 1 &&
                     are_bounds(block_.predicate, *site.loops.back())) {}

Loops BlockWriter::loops_between(std::size_t first, std::size_t end) const {
  const auto some = std::span(site_.loops).first(end).subspan(first);
  return {some.begin(), some.end()};
}

std::size_t BlockWriter::reduction_depth() const {
  return static_cast<std::size_t>(std::ranges::find(site_.loops, first_reduction()) - site_.loops.begin());
}

bool BlockWriter::combines_threads() const {
  return plan_.machine.is_gpu() && site_.innermost_thread_loop() != nullptr && reduces(site_.innermost_thread_loop());
}

std::string BlockWriter::thread_guard() const {
  if (!plan_.machine.is_gpu()) return {};
  const Loop* threads = site_.innermost_thread_loop();
  const bool is_one =
      threads == nullptr || (plan_.storage.at(block_.name).home.is_shared && !block_.varies_with(threads->name));
  const std::int64_t count = is_one ? 1 : threads->extent.constant_part();
  return count == plan_.threads ? "" : fmt::format("thread < {}", count);
}

Predicate BlockWriter::for_results(Predicate predicate) const {
  Loops reducing = site_.loops;
  std::erase_if(reducing, [&](const Loop* one) { return !reduces(one); });
  take_dependent(predicate, reducing);
  return predicate;
}

void BlockWriter::around(const Loops& loops, Predicate predicate, const std::function<void()>& body) {
  write_loops(code_, plan_, loops, std::move(predicate),
              {[&](ValueWriter&, const Lanes*, const std::string&) { body(); }});
}

void BlockWriter::write_identities(Predicate predicate) {
  Loops spatial = loops_between(reduction_depth(), site_.loops.size());
  std::erase_if(spatial, [&](const Loop* one) { return reduces(one); });
  const loop::Value identity = loop::identity_of(block_.fold.value(), type_);
  const auto store = [&](ValueWriter& values, const Lanes* lanes, const std::string&) {
    values.store(block_.name, block_.target(), values.value(identity, lanes), lanes);
  };
  write_loops(code_, plan_, spatial, for_results(std::move(predicate)), {store, identity, takes_vectors_});
}

void BlockWriter::start_fold() {
  if (combines_threads()) {
    partial_ = declare_totals({});
  } else {
    code_.braces("", [&] { code_.guarded(thread_guard(), [&] { write_identities(block_.predicate); }); });
  }
}

void BlockWriter::end_fold() {
  if (!combines_threads()) return;
  const std::string parts = exchange_name(type_);
  const std::int64_t count = site_.innermost_thread_loop()->extent.constant_part();
  code_.line("{}[thread] = {}[0];", parts, partial_);
  code_.line("TT_BARRIER;");
  for (std::uint64_t step = std::bit_ceil(static_cast<std::uint64_t>(count)) / 2; step > 0; step /= 2) {
    code_.line(
        "if (thread < {}) {}[thread] = {};", std::min(step, static_cast<std::uint64_t>(count) - step), parts,
        folded(block_.fold.value(), parts + "[thread]", fmt::format("{}[thread + {}]", parts, step), type_, false));
    code_.line("TT_BARRIER;");
  }
  code_.guarded("thread == 0", [&] {
    around({}, for_results(block_.predicate),
           [&] { ValueWriter(code_, plan_).store(block_.name, block_.target(), parts + "[0]", nullptr); });
  });
  code_.line("TT_BARRIER;");
}

void BlockWriter::write() {
  const std::size_t end = site_.loops.size();
  const std::size_t split = std::max(own_depth_, reduction_depth());
  const bool starts_here = split == reduction_depth();
  Predicate outer = block_.predicate;
  Predicate inner = take_dependent(outer, loops_between(split, end));
  if (combines_threads()) {
    // No thread may skip a barrier, so the whole predicate stays inside.
    return around(loops_between(own_depth_, split), {}, [&] {
      if (starts_here) start_fold();
      code_.guarded(thread_guard(),
                    [&] { add_terms(loops_between(split, end), block_.predicate, {.slot = "0"}, partial_); });
      if (starts_here) end_fold();
    });
  }
  code_.guarded(thread_guard(), [&] {
    if (block_.fold) return around(loops_between(own_depth_, split), outer, [&] { write_fold(inner); });
    const auto store = [&](ValueWriter& values, const Lanes* lanes, const std::string&) {
      values.store(block_.name, block_.target(), values.value(value_, lanes), lanes);
    };
    write_loops(code_, plan_, site_.own_loops(), block_.predicate, {store, value_, takes_vectors_});
  });
}

/// From its first loop of its own that reduces.
void BlockWriter::write_fold(Predicate predicate) {
  const std::size_t end = site_.loops.size();
  const std::size_t split = std::max(own_depth_, reduction_depth());
  if (const std::optional<Tile> tile = tile_from(split)) return write_tile(split, *tile, std::move(predicate));
  if (split == reduction_depth()) write_identities(predicate);
  for (std::size_t depth = split + 1; depth < end; ++depth) {
    const std::optional<Tile> tile = reduces(site_.loops[depth]) ? tile_from(depth) : std::nullopt;
    if (!tile) continue;
    const Predicate inner = take_dependent(predicate, loops_between(depth, end));
    return around(loops_between(split, depth), predicate, [&] { write_tile(depth, *tile, inner); });
  }
  const loop::Value old = loop::load(block_.name, type_, block_.target());
  const auto add = [&](ValueWriter& values, const Lanes* lanes, const std::string&) {
    values.store(block_.name, block_.target(),
                 values.with_term(block_.fold.value(), values.value(old, lanes), value_, lanes), lanes);
  };
  write_loops(code_, plan_, loops_between(split, end), predicate, {add, value_, takes_vectors_});
}

std::optional<BlockWriter::Tile> BlockWriter::tile_from(std::size_t depth) const {
  const std::int64_t most = plan_.machine.is_gpu() || plan_.machine.instructions == Instructions::avx512 ? 32 : 16;
  Tile tile{.has_vectors = takes_vectors_ && depth < site_.loops.size(), .slot = "0"};
  for (const Loop* one : std::span(site_.loops).subspan(depth)) {
    if (reduces(one)) continue;
    const bool is_bound = plan_.machine.is_gpu() && one->kind == loop::LoopKind::gpu_thread;
    if (!one->extent.is_constant() || one->extent.constant_part() < 1 || is_bound) return std::nullopt;
    const bool is_vector = takes_vectors_ && one == site_.loops.back();
    const std::int64_t lanes = is_vector ? plan_.machine.lanes() : 1;
    const std::int64_t count = (one->extent.constant_part() + lanes - 1) / lanes;
    if (count > most / tile.registers) return std::nullopt;
    tile.spatial.push_back(one);
    tile.registers *= count;
    if (count > 1)
      tile.slot = fmt::format("({}) * {} + {}", tile.slot, count, is_vector ? vector_counter(*one) : one->name);
  }
  if (tile.has_vectors && reduces(site_.loops.back()) && tile.registers < totals_in_flight &&
      nodes_of(value_).size() < light_value)
    tile.ways = totals_in_flight;
  return tile;
}

std::string BlockWriter::declare_totals(const Tile& tile) {
  const Lanes lanes{"", "LANES"};
  const std::string identity =
      ValueWriter(code_, plan_)
          .value(loop::identity_of(block_.fold.value(), type_), tile.has_vectors ? &lanes : nullptr);
  const std::vector<std::string> all(static_cast<std::size_t>(tile.registers * tile.ways), identity);
  std::string name = code_.fresh("totals");
  code_.line("{} {}[] = {{{}}};", tile.has_vectors ? "tt_vector" : value_type(type_), name, fmt::join(all, ", "));
  return name;
}

/// A tile that lies wholly inside the block gets a version of its own, without the predicate.
void BlockWriter::write_tile(std::size_t depth, const Tile& tile, Predicate predicate) {
  const auto version = [&](const Predicate& parts) {
    const std::string totals = declare_totals(tile);
    add_terms(loops_between(depth, site_.loops.size()), parts, tile, totals);
    store_totals(tile, totals, for_results(parts), depth != reduction_depth());
  };
  Predicate rest = predicate;
  Predicate throughout;
  for (const loop::Less& part : take_dependent(rest, tile.spatial)) {
    const auto range = bounds(part.slack(), [&](const std::string& name) {
      return std::ranges::count(tile.spatial, name, &Loop::name) != 0;
    });
    if (range && !for_results({part}).empty()) {
      throughout.push_back({-1, range->low});
    } else {
      rest.push_back(part);
    }
  }
  if (throughout.empty()) return version(predicate);
  code_.guarded(c_condition(throughout), [&] { version(rest); });
  code_.braces("else", [&] { version(predicate); });
}

void BlockWriter::add_terms(const Loops& loops, Predicate predicate, const Tile& tile, const std::string& totals) {
  const ir::Fold fold = block_.fold.value();
  double terms = 1;
  std::size_t cut = 0;
  for (std::size_t at = loops.size(); at-- > 0 && fold == ir::Fold::sum && is_float(type_);) {
    const Loop& one = *loops[at];
    if (!reduces(&one) || one.extent == 1 || one.kind == loop::LoopKind::gpu_thread) continue;
    if (terms >= terms_per_total) {
      cut = at + 1;
      terms = 1;
    }
    const std::int64_t lanes = tile.has_vectors && &one == site_.loops.back() ? plan_.machine.lanes() * tile.ways : 1;
    terms *= one.extent.is_constant() ? static_cast<double>(one.extent.constant_part()) / static_cast<double>(lanes)
                                      : terms_per_total;
  }
  if (cut != 0) {
    const Loops inner(loops.begin() + static_cast<std::ptrdiff_t>(cut), loops.end());
    const Predicate inside = take_dependent(predicate, inner);
    const auto subtotal = [&](ValueWriter&, const Lanes*, const std::string&) {
      const std::string parts = declare_totals(tile);
      add_terms(inner, inside, tile, parts);
      for (std::int64_t slot = 0; slot < tile.registers * tile.ways; ++slot)
        code_.line("{0}[{1}] += {2}[{1}];", totals, slot, parts);
    };
    return write_loops(code_, plan_, std::span(loops).first(cut), predicate,
                       {.write = subtotal, .unrolled = tile.spatial});
  }
  const auto add = [&](ValueWriter& values, const Lanes* lanes, const std::string& way) {
    const std::string total = tile.ways == 1 ? fmt::format("{}[{}]", totals, tile.slot)
                                             : fmt::format("{}[({}) * {} + {}]", totals, tile.slot, tile.ways, way);
    const std::string next = values.with_term(fold, total, value_, lanes);
    const bool is_masked = lanes != nullptr && lanes->count != "LANES" && reduces(site_.loops.back());
    code_.line("{} = {};", total,
               is_masked ? fmt::format("tt_select(tt_first({}), {}, {})", lanes->count, next, total) : next);
  };
  write_loops(code_, plan_, loops, std::move(predicate), {add, value_, tile.has_vectors, tile.spatial, tile.ways});
}

void BlockWriter::store_totals(const Tile& tile, const std::string& totals, const Predicate& predicate, bool adds) {
  const ir::Fold fold = block_.fold.value();
  const loop::Value old = loop::load(block_.name, type_, block_.target());
  const auto store = [&](ValueWriter& values, const Lanes* lanes, const std::string&) {
    const auto way = [&](std::int64_t number) {
      return fmt::format("{}[({}) * {} + {}]", totals, tile.slot, tile.ways, number);
    };
    std::string total = way(0);
    if (tile.has_vectors && lanes == nullptr) {
      for (std::int64_t other = 1; other < tile.ways; ++other)
        code_.line("{} = {};", total, folded(fold, total, way(other), type_, true));
      const std::string all = std::exchange(total, code_.fresh("t"));
      for (std::int64_t step = plan_.machine.lanes() / 2; step > 0; step /= 2)
        code_.line("{} = {};", all, folded(fold, all, fmt::format("tt_swap({}, {})", all, step), type_, true));
      code_.line("const float {} = {}[0];", total, all);
    }
    values.store(block_.name, block_.target(),
                 adds ? folded(fold, values.value(old, lanes), total, type_, lanes != nullptr) : total, lanes);
  };
  write_loops(code_, plan_, tile.spatial, predicate, {store, nullptr, takes_vectors_, tile.spatial});
}

}  // namespace tautomer::codegen
