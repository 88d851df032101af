// Multi-level tiling. The consumer of a reduction gets the two outer levels of each spatial loop. Under them, the
// reduction fills a local window with its loops in the order R S R S, so that all together are S S R S R S.
#include <algorithm>
#include <array>

#include "rules.hpp"

namespace tautomer::schedule {
namespace {

/// A shorter reduction is better vectorized along its results as it stands.
constexpr double fewest_terms = 8;

/// The arguments of `sample_factor`.
struct Tile {
  std::int64_t limit = 1;
  std::int64_t preferred = 1;
  std::int64_t step = 1;
};

/// An axis is the one that vectors run along, one across which a vector is reused, or another.
enum class AxisUse : std::uint8_t { columns, rows, other };

/// From the innermost level out.
std::array<Tile, 3> spatial_tiles(AxisUse use, const Parameters& parameters) {
  if (parameters.gpu)
    return use == AxisUse::other ? std::array<Tile, 3>{} : std::array<Tile, 3>{{{4, 4}, {2, 1}, {32, 16}}};
  // Six rows of two vectors leave four of sixteen registers for the operands.
  if (use == AxisUse::columns) return {{{64, 2 * parameters.lanes, 4}, {32, 4}, {8, 1}}};
  return {{use == AxisUse::rows ? Tile{12, 6} : Tile{4, 1}, {64, use == AxisUse::rows ? 32 : 1}, {8, 1}}};
}

/// The block's only consumer, if that takes each result for the element at the same place, and else nothing.
std::optional<std::string> elementwise_consumer(const Program& program, const loop::Block& block) {
  const std::vector<loop::Site> consumers = consumers_of(program, block.name);
  if (consumers.size() != 1 || program.buffer(block.name).role == loop::Role::output) return std::nullopt;
  const loop::Block& consumer = *consumers[0].block;
  if (consumer.fold || !is_unscheduled(consumers[0])) return std::nullopt;
  std::vector<loop::Index> in_place;
  auto next = consumer.axes.begin();
  const auto skip_units = [&] {
    next = std::find_if(next, consumer.axes.end(), [](const loop::Axis& axis) { return axis.extent != 1; });
  };
  for (const loop::Size& extent : program.buffer(block.name).type.shape) {
    skip_units();
    if (extent != 1 && (next == consumer.axes.end() || next->extent != extent)) return std::nullopt;
    in_place.push_back(extent == 1 ? 0 : (next++)->variable());
  }
  skip_units();
  const auto fits = [&](const loop::Expression* load) { return load->name != block.name || load->indices == in_place; };
  return next == consumer.axes.end() && std::ranges::all_of(loads_of(consumer.value), fits)
             ? std::optional(consumer.name)
             : std::nullopt;
}

class Tiling {
 public:
  Tiling(Schedule& schedule, loop::Block block, const Parameters& parameters)
      : schedule_(schedule), block_(std::move(block)), parameters_(parameters) {
    for (const loop::Axis& axis : block_.axes) {
      if (!axis.reduces && axis.extent != 1) spatial_.push_back(&axis);
    }
    for (const loop::Expression* load : loads_of(block_.value)) {
      const auto is_term = [&](const loop::Axis& axis) { return axis.reduces && reads_along(*load, axis); };
      if (std::ranges::none_of(block_.axes, is_term)) continue;
      const bool is_vector = reads_along(*load, *spatial_.back());
      for (const loop::Axis* axis : spatial_) rows_ = is_vector && !reads_along(*load, *axis) ? axis : rows_;
      if ((is_vector || parameters.gpu) && std::ranges::count(operands_, load->name) == 0)
        operands_.push_back(load->name);
    }
  }

  Fork run() {
    constexpr double rows_worth_a_copy = 64;
    const Ref original = schedule_.make("block", {block_.name});
    const bool has_host = elementwise_consumer(schedule_.program(), block_).has_value();
    const Ref host = has_host ? schedule_.run("consumers", {original}).front() : original;
    own_ = has_host ? original : schedule_.make("cache_write", {original});
    schedule_.run("compute_at", {own_, tile_host(host)});
    schedule_.run("set_scope", {own_, "local"});
    const Ref outer_terms = tile_reduction();
    Schedule plain = schedule_;
    for (const std::string& operand : operands_) {
      const Ref copy = schedule_.make("cache_read", {own_, operand});
      schedule_.run("set_scope", {copy, parameters_.gpu ? "shared" : "local"});
      schedule_.run("compute_at", {copy, outer_terms});
    }
    if (parameters_.gpu || operands_.empty()) return {};
    if (rows_ == nullptr || schedule_.typical(rows_->extent) < rows_worth_a_copy) std::swap(schedule_, plain);
    return plain;
  }

 private:
  Argument sample(Ref loop, const Tile& tile, std::span<const Argument> inner = {}) {
    if (tile.limit == 1) return 1;
    std::vector<Argument> arguments{loop, tile.limit, tile.step, tile.preferred};
    arguments.insert(arguments.end(), inner.begin(), inner.end());
    return schedule_.make("sample_factor", std::move(arguments));
  }

  /// Returns the loop that holds one tile.
  Ref tile_host(Ref host) {
    std::array<std::vector<Ref>, 4> levels;
    std::vector<Ref> order;
    for (const Ref loop : schedule_.run("loops", {host})) {
      if (loop_named(schedule_.program(), schedule_.name_of(loop)).extent == 1) {
        order.push_back(loop);
        continue;
      }
      const loop::Axis* axis = spatial_[innermost_.size()];
      const AxisUse use = axis == spatial_.back() ? AxisUse::columns : axis == rows_ ? AxisUse::rows : AxisUse::other;
      std::vector<Argument> factors;
      for (const Tile& tile : spatial_tiles(use, parameters_)) factors.push_back(sample(loop, tile, factors));
      innermost_.push_back(factors[0]);
      const std::vector<Ref> parts = schedule_.run("split", {loop, inferred, factors[2], factors[1], factors[0]});
      for (std::size_t level = 0; level < levels.size(); ++level) levels[level].push_back(parts[level]);
    }
    const std::size_t outermost = order.size() + levels[0].size();
    for (const std::vector<Ref>& level : levels) order.insert(order.end(), level.begin(), level.end());
    schedule_.run("reorder", as_arguments(order));
    if (!parameters_.gpu) return levels[1].back();
    schedule_.run("bind", {schedule_.make("fuse", as_arguments(std::span(order).first(outermost))), "block"});
    const Ref threads = schedule_.make("fuse", as_arguments(levels[1]));
    schedule_.run("bind", {threads, "thread"});
    return threads;
  }

  /// Returns the innermost of the outer reduce loops.
  Ref tile_reduction() {
    const std::vector<Ref> loops = schedule_.run("own_loops", {own_});
    std::array<std::vector<Ref>, 5> levels;
    auto innermost = innermost_.begin();
    for (std::size_t at = 0; at < loops.size(); ++at) {
      const loop::Axis& axis = block_.axes[at];
      if (axis.extent == 1) {
        levels[0].push_back(loops[at]);
        continue;
      }
      const Argument factor =
          axis.reduces ? sample(loops[at], parameters_.gpu ? Tile{16, 8} : Tile{512, 128}) : *innermost++;
      const std::vector<Ref> parts = schedule_.run("split", {loops[at], inferred, factor});
      levels[axis.reduces ? 1 : 2].push_back(parts[0]);
      levels[axis.reduces ? 3 : 4].push_back(parts[1]);
    }
    std::vector<Ref> order;
    for (const std::vector<Ref>& level : levels) order.insert(order.end(), level.begin(), level.end());
    schedule_.run("reorder", as_arguments(order));
    return levels[1].back();
  }

  Schedule& schedule_;
  const loop::Block block_;
  const Parameters& parameters_;
  /// The axes longer than 1.
  std::vector<const loop::Axis*> spatial_;
  const loop::Axis* rows_ = nullptr;
  /// The buffers worth staging.
  Names operands_;
  Ref own_;
  /// For each of `spatial_`, its innermost factor.
  std::vector<Argument> innermost_;
};

}  // namespace

Fork multi_level_tiling(Schedule& schedule, const std::string& block, const Parameters& parameters) {
  if (block == "root") return {};
  const loop::Site site = site_of(schedule.program(), block);
  double terms = 1;
  for (const loop::Axis& axis : site.block->axes) terms *= axis.reduces ? schedule.typical(axis.extent) : 1;
  if (!is_unscheduled(site) || !reuses_operands(*site.block) || terms < fewest_terms) return {};
  return Tiling(schedule, *site.block, parameters).run();
}

}  // namespace tautomer::schedule
