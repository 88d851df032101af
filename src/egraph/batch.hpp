#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "program.hpp"
#include "row.hpp"

namespace tautomer::egraph {

/// In a slot: the node is not in the e-graph, or was not looked for.
inline constexpr ClassId missing(id_limit);

/// A bit for each of up to 64 cells: whether it equals that of another column, which advances by `step` cells. Columns
/// are read in fours.
inline std::uint64_t equal_among(const ClassId* a, const ClassId* b, std::uint32_t count, std::uint32_t step = 1) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
  const auto load = [](const ClassId* cells) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(cells)); };
  for (std::uint32_t at = 0; at < count; at += 4) {
    const __m128i equal = _mm_cmpeq_epi32(load(a + at), load(b + (std::size_t{at} * step)));
    bits |= static_cast<std::uint64_t>(_mm_movemask_ps(_mm_castsi128_ps(equal))) << at;
  }
#else
  for (std::uint32_t at = 0; at < count; ++at) bits |= static_cast<std::uint64_t>(a[at] == b[at * step]) << at;
#endif
  return bits & (~std::uint64_t{0} >> (64 - count));
}

inline std::uint64_t missing_among(const ClassId* cells, std::uint32_t count) {
  static constexpr std::array four{missing, missing, missing, missing};
  return equal_among(cells, four.data(), count, 0);
}

/// Calls `visit` with the position of each bit that is set.
template <class Visit>
[[gnu::always_inline]] inline void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

/// Matches, in runs of one rule each. A run is stored by columns: one for each slot of the rule's action.
class Batch {
 public:
  static constexpr std::uint32_t longest_run = 64;

  struct Run {
    std::uint32_t rule;
    std::uint32_t count;
    /// The length of a column.
    std::uint32_t capacity;
    std::uint32_t offset;

    /// A bit for each match.
    std::uint64_t all() const { return ~std::uint64_t{0} >> (64 - count); }
  };
  /// Where to write new matches: their first column, and the distance to the next.
  struct Space {
    ClassId* cells;
    std::uint32_t stride;
  };

  std::span<const Run> runs() const { return runs_; }
  std::size_t matches() const { return matches_; }
  std::size_t columns() const { return columns_; }
  ClassId* column(const Run& run, std::uint32_t slot) {
    return &cells_[run.offset + (std::size_t{slot} * run.capacity)];
  }
  const ClassId* column(const Run& run, std::uint32_t slot) const {
    return &cells_[run.offset + (std::size_t{slot} * run.capacity)];
  }

  /// The columns of a build's first two children. One that it lacks holds invalid ids.
  std::array<const ClassId*, 2> operands(const Run& run, const Build& build) const {
    static constexpr std::array<ClassId, longest_run> none{};
    const std::vector<Slot>& children = build.children;
    return {children.empty() ? none.data() : column(run, children[0]),
            children.size() < 2 ? none.data() : column(run, children[1])};
  }

  /// The matches join the rule's last run if they fit. Each new run of a rule is longer than the one before, since work
  /// on a run costs less the longer it is, but many rules have only a match or two.
  [[gnu::always_inline]] Space append(std::uint32_t rule, std::uint32_t count, std::uint32_t slots) {
    matches_ += count;
    if (rule >= last_runs_.size()) last_runs_.resize(rule + 1);
    const std::uint32_t last = last_runs_[rule];
    const bool has_run = last < runs_.size() && runs_[last].rule == rule;
    if (!has_run || runs_[last].count + count > runs_[last].capacity)
      return start_run(rule, count, std::clamp(has_run ? 8 * runs_[last].capacity : 4, count, longest_run), slots);
    Run& run = runs_[last];
    return {&cells_[run.offset + std::exchange(run.count, run.count + count)], run.capacity};
  }

  void clear() {
    runs_.clear();
    used_ = matches_ = columns_ = 0;
  }

 private:
  Space start_run(std::uint32_t rule, std::uint32_t count, std::uint32_t capacity, std::uint32_t slots) {
    last_runs_[rule] = static_cast<std::uint32_t>(runs_.size());
    runs_.push_back({rule, count, capacity, static_cast<std::uint32_t>(used_)});
    used_ += std::size_t{capacity} * slots;
    columns_ += slots;
    if (used_ + 4 > cells_.size()) cells_.resize(2 * used_);
    return {&cells_[runs_.back().offset], capacity};
  }

  std::vector<Run> runs_;
  /// By rule. An entry counts only if that run exists and is the rule's.
  std::vector<std::uint32_t> last_runs_;
  std::vector<ClassId> cells_;
  std::size_t used_ = 0;
  std::size_t matches_ = 0;
  std::size_t columns_ = 0;
};

}  // namespace tautomer::egraph
