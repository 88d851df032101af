#include <algorithm>
#include <ranges>

#include "nests.hpp"
#include "rules.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::schedule {
namespace {

/// A serial loop that belongs to one block alone.
struct OwnLoop {
  std::string name;
  loop::Size extent;
  bool reduces;
  /// How many of the block's accesses neither stay nor move to the next element.
  std::size_t scattered;
};

/// Those longer than 1; none if one is bound already.
std::vector<OwnLoop> own_loops_of(const Program& program, const std::string& name) {
  const loop::Site site = site_of(program, name);
  const loop::Block& block = *site.block;
  const auto position_in = [&](const std::string& buffer, const std::vector<loop::Index>& indices) {
    const loop::Statement* writer = find_in(program.nests[nest_with(program, name, false)], buffer, false);
    const bool has_window =
        writer != nullptr && writer->block()->window && program.buffer(buffer).role == loop::Role::temporary;
    return flatten(indices, has_window ? writer->block()->window->shape : program.buffer(buffer).type.shape);
  };
  std::vector<loop::Index> positions{position_in(name, block.target())};
  const loop::Value value = substitute(block.value, block.bindings());
  for (const loop::Expression* load : loads_of(value)) positions.push_back(position_in(load->name, load->indices));

  std::vector<OwnLoop> loops;
  for (const loop::Loop* one : site.own_loops()) {
    if (one->kind != loop::LoopKind::serial) return {};
    const auto is_scattered = [&](const loop::Index& position) {
      const std::optional<loop::Size> stride = stride_of(position, one->name);
      return stride != 0 && stride != 1;
    };
    auto scattered = static_cast<std::size_t>(std::ranges::count_if(positions, is_scattered));
    const auto is_tangled = [&](const loop::Index& index) { return !stride_of(index, one->name); };
    for (const loop::Less& part : block.predicate) scattered += is_tangled(part.slack()) ? 1 : 0;
    for (const loop::Expression* node : nodes_of(value))
      scattered += node->kind == loop::Expression::Kind::choice && is_tangled(node->condition().slack()) ? 1 : 0;
    if (one->extent != 1) loops.push_back({one->name, one->extent, block.reduces_over(one->name), scattered});
  }
  return loops;
}

bool is_below(const loop::Size& extent, std::int64_t limit) {
  return extent.is_constant() && extent.constant_part() < limit;
}

/// Splits the long loops of a sum, so that each part can get a total of its own, and rounding errors stay small.
void shorten_sums(Program& program, const std::string& block, std::int64_t lanes) {
  constexpr std::int64_t longest = 512;
  const loop::Site site = site_of(program, block);
  if (site.block->fold != ir::Fold::sum || !is_float(site.block->value->type)) return;
  std::vector<std::pair<std::string, std::int64_t>> splits;
  for (const loop::Loop* one : site.own_loops()) {
    const std::int64_t part = longest * (one == site.loops.back() ? lanes : 1);
    if (one->kind == loop::LoopKind::serial && site.block->reduces_over(one->name) &&
        !is_below(one->extent, (2 * part) + 1))
      splits.emplace_back(one->name, part);
  }
  for (const auto& [name, part] : splits) split(program, name, std::array{inferred, part});
}

class CpuFinish {
 public:
  CpuFinish(Program& program, const Parameters& parameters) : program_(program), lanes_(parameters.lanes) {
    program.annotations.try_emplace("parallel", parameters.cores * std::max<std::int64_t>(parameters.jobs_per_core, 1));
    program.annotations.try_emplace("vector", std::max<std::int64_t>(parameters.vector_limit, 1));
  }

  void run() {
    Names blocks;
    for (const loop::Site& site : sites_of(program_)) blocks.push_back(site.block->name);
    for (const std::string& block : blocks) {
      move_units_out(block);
      while (join_innermost_loops(block)) {
      }
      vectorize(block);
      unroll(block);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): an edit may replace the list of nests.
    for (std::size_t nest = 0; nest < program_.nests.size(); ++nest) parallelize(sites_of(program_.nests[nest]).back());
  }

 private:
  std::int64_t limit(const char* key) const {
    return program_.annotations.contains(key) ? program_.annotations.at(key) : 0;
  }

  void move_units_out(const std::string& block) {
    const loop::Site site = site_of(program_, block);
    std::vector<const loop::Loop*> loops(site.own_loops().begin(), site.own_loops().end());
    if (std::ranges::any_of(loops, [](const loop::Loop* one) { return one->kind != loop::LoopKind::serial; })) return;
    std::ranges::stable_partition(
        loops, [&](const loop::Loop* one) { return one->extent == 1 && !site.block->reduces_over(one->name); });
    std::ranges::stable_partition(
        std::ranges::find_if(loops, [&](const loop::Loop* one) { return site.block->reduces_over(one->name); }),
        loops.end(), [](const loop::Loop* one) { return one->extent == 1; });
    Names order;
    for (const loop::Loop* one : loops) order.push_back(one->name);
    reorder(program_, order);
  }

  /// Two loops that run through memory as one become one, unless they are the tile of a reduction.
  bool join_innermost_loops(const std::string& block) {
    const std::vector<OwnLoop> loops = own_loops_of(program_, block);
    const loop::Site site = site_of(program_, block);
    if (loops.size() < 2 || site.loops.end()[-2]->name != loops.end()[-2].name ||
        site.loops.back()->name != loops.back().name)
      return false;
    if (loops.back().scattered != 0 || (site.block->fold && !(loops.back().reduces && loops.end()[-2].reduces)))
      return false;
    const std::size_t position = nest_with(program_, block, false);
    loop::Statement before = program_.nests[position];
    fuse(program_, {loops.end()[-2].name, loops.back().name});
    const std::vector<OwnLoop> joined = own_loops_of(program_, block);
    if (!joined.empty() && joined.back().scattered == 0) return true;
    program_.nests[position] = std::move(before);
    return false;
  }

  void vectorize(const std::string& block) {
    const std::vector<OwnLoop> loops = own_loops_of(program_, block);
    if (loops.empty() || limit("vector") < 2) return;
    const OwnLoop& last = loops.back();
    const auto spatial = std::ranges::find(std::views::reverse(loops), false, &OwnLoop::reduces);
    const bool has_spatial = spatial != loops.rend() && !is_below(spatial->extent, 4);
    std::string chosen = last.name;
    if (last.reduces && has_spatial && (is_below(last.extent, lanes_) || spatial->scattered < last.scattered)) {
      // Each lane gets a result of its own, and the terms go by outside the vectors.
      chosen = is_below(spatial->extent, limit("vector") + 1)
                   ? spatial->name
                   : split(program_, spatial->name, std::array{inferred, limit("vector")})[1];
    }
    const bool spans_terms = last.reduces && chosen == last.name;
    shorten_sums(program_, block, spans_terms ? lanes_ : 1);
    const loop::Site site = site_of(program_, block);
    if (spans_terms && find_in(program_.nests[nest_with(program_, block, false)], chosen, true) == nullptr)
      chosen = site.loops.back()->name;
    Names order;
    for (auto inner = std::ranges::find(site.loops, chosen, &loop::Loop::name) + 1; inner != site.loops.end(); ++inner)
      order.push_back((*inner)->name);
    order.push_back(chosen);
    reorder(program_, order);
    constexpr std::int64_t elements_per_job = 4096;
    if (site_of(program_, block).is_alone() && loops.size() == 1 && !last.reduces &&
        !is_below(last.extent, 2 * elements_per_job))
      chosen = split(program_, chosen, std::array{inferred, elements_per_job})[1];
    schedule::bind(program_, chosen, loop::LoopKind::vector);
  }

  void unroll(const std::string& block) {
    const loop::Site site = site_of(program_, block);
    Names chosen;
    // A multiply-add is one step.
    auto steps = static_cast<std::int64_t>((nodes_of(site.block->value).size() + 2) / 3);
    // Masked code takes the compiler far longer.
    if (!site.block->predicate.empty()) steps *= 4;
    for (const loop::Loop* one : std::views::reverse(site.own_loops())) {
      if (!is_below(one->extent, limit("unroll") * lanes_)) break;
      steps *= one->kind == loop::LoopKind::vector ? (one->extent.constant_part() + lanes_ - 1) / lanes_
                                                   : one->extent.constant_part();
      if (steps > std::min<std::int64_t>(limit("unroll"), 512) || steps == 0 || !site.block->fold ||
          one == site.loops.front())
        break;
      if (one->kind == loop::LoopKind::serial && one->extent != 1) chosen.push_back(one->name);
    }
    for (const std::string& name : chosen) schedule::bind(program_, name, loop::LoopKind::unrolled);
  }

  void parallelize(const loop::Site& site) {
    Names outer;
    loop::Size jobs = 1;
    for (const loop::Loop* one : std::span(site.loops).first(leading_spatial_loops(site, program_))) {
      if (jobs.is_constant() && jobs.constant_part() >= limit("parallel")) break;
      // A fused loop divides, which is too dear for each element.
      if (!outer.empty() && jobs != 1 && one == site.loops.back() && one->body.size() == 1) break;
      outer.push_back(one->name);
      jobs *= one->extent;
    }
    if (jobs != 1) schedule::bind(program_, fuse(program_, outer), loop::LoopKind::parallel);
  }

  Program& program_;
  std::int64_t lanes_;
};

/// All threads take part in filling a window that they share.
void fetch_together(Program& program, const std::string& block) {
  const loop::Site site = site_of(program, block);
  const loop::Loop* threads = site.innermost_thread_loop();
  const std::span<const loop::Loop* const> own = site.own_loops();
  const auto is_serial = [](const loop::Loop* one) { return one->kind == loop::LoopKind::serial; };
  if (program.buffer(block).scope != loop::Scope::shared || threads == nullptr || !site.block->window ||
      site.block->fold || own.empty() || !std::ranges::all_of(own, is_serial) || threads->extent == 0)
    return;
  const auto is_attached = [&](const std::string& source) {
    return find_in(program.nests[nest_with(program, block, false)], source, false) != nullptr;
  };
  if (std::ranges::any_of(site.block->sources, is_attached)) return;
  const std::int64_t width = threads->extent.constant_part();
  Names loops;
  for (const loop::Loop* one : own) loops.push_back(one->name);
  schedule::bind(program, split(program, fuse(program, loops), std::array{inferred, width})[1],
                 loop::LoopKind::gpu_thread);
}

}  // namespace

Program finish(const Schedule& schedule, const Parameters& parameters) {
  if (!parameters.gpu) {
    Program program = schedule.program();
    CpuFinish(program, parameters).run();
    return program;
  }
  Program program = sketches_of(schedule, Names{"auto-bind"}, parameters).all.front().program();
  Names blocks;
  for (const loop::Site& site : sites_of(program)) blocks.push_back(site.block->name);
  for (const std::string& block : blocks) {
    fetch_together(program, block);
    shorten_sums(program, block, 1);
  }
  return program;
}

}  // namespace tautomer::schedule
