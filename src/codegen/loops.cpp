#include "loops.hpp"

#include <algorithm>

namespace tautomer::codegen {
namespace {

using loop::Loop;
using loop::LoopKind;

/// A GPU keeps a small array in registers only if the loops that index it are unrolled.
constexpr std::int64_t longest_unrolled_on_gpu = 4;

bool is_bound(const loop::Less& part, const Loop& loop) {
  const std::optional<loop::Size> stride = stride_of(part.slack(), loop.name);
  return stride && stride->is_constant();
}

struct Range {
  std::string first;
  std::string end;
  bool is_whole = true;

  /// Takes over the parts of `predicate` that bound the loop.
  void narrow(const Loop& loop, Predicate& predicate) {
    std::erase_if(predicate, [&](const loop::Less& part) {
      if (!is_bound(part, loop) || !depends_on(part.slack(), loop.name)) return false;
      const loop::Size stride = stride_of(part.slack(), loop.name).value();
      const loop::Index rest = part.slack() - loop.variable() * stride;
      if (stride.constant_part() > 0) {
        first = fmt::format("tt_max({}, {})", first, c_index(floor_div(rest, stride) * -1));
      } else {
        end = fmt::format("tt_min({}, {})", end, c_index(floor_div(rest, -stride) + 1));
      }
      is_whole = false;
      return true;
    });
  }
};

class LoopWriter {
 public:
  LoopWriter(Code& code, const NestPlan& plan, const LoopBody& body) : code_(code), plan_(plan), body_(body) {}

  void write(std::span<const Loop* const> loops, Predicate predicate) {
    Predicate later = take_dependent(predicate, loops);
    code_.guarded(c_condition(predicate), [&] {
      if (!loops.empty()) return open(loops, std::move(later));
      ValueWriter values(code_, plan_);
      body_.write(values, nullptr, "0");
    });
  }

 private:
  void open(std::span<const Loop* const> loops, Predicate predicate) {
    const Loop& loop = *loops.front();
    const bool is_gpu = plan_.machine.is_gpu();
    const bool is_listed = std::ranges::count(body_.unrolled, &loop) != 0;
    const auto inner = [&] { write(loops.subspan(1), std::move(predicate)); };
    if (loop.kind == LoopKind::vector && body_.takes_vectors)
      return is_listed ? register_vectors(loop, predicate) : vectors(loop, predicate);
    if (loop.extent == 1) return inner();
    if (is_gpu && (&loop == plan_.shared_out || loop.kind == LoopKind::gpu_thread)) {
      return code_.braces("", [&] {
        code_.line("const int64_t {} = {};", loop.name, &loop == plan_.shared_out ? "group" : "thread");
        inner();
      });
    }
    Range range = &loop == plan_.shared_out ? Range{"first", "end"} : Range{"0", c_index(loop.extent)};
    const bool is_short = is_gpu && loop.extent.is_constant() && loop.extent.constant_part() <= longest_unrolled_on_gpu;
    if (is_listed || is_short || loop.kind == LoopKind::unrolled) {
      code_.line("TT_UNROLL({})", loop.extent.constant_part());
    } else {
      Predicate deeper = take_dependent(predicate, loops.subspan(1));
      range.narrow(loop, predicate);
      predicate.insert(predicate.end(), deeper.begin(), deeper.end());
    }
    code_.braces(range.is_whole
                     ? fmt::format("for (int64_t {0} = {1}; {0} < {2}; ++{0})", loop.name, range.first, range.end)
                     : fmt::format("for (int64_t {0} = {1}, {0}_end = {2}; {0} < {0}_end; ++{0})", loop.name,
                                   range.first, range.end),
                 inner);
  }

  void step(const Loop& loop, ValueWriter values, const std::string& count, const std::string& way = "0") {
    const Lanes lanes{loop.name, count};
    body_.write(values, &lanes, way);
  }

  void register_vectors(const Loop& loop, Predicate& predicate) {
    Range range{"0", c_index(loop.extent)};
    range.narrow(loop, predicate);
    const std::int64_t lanes = plan_.machine.lanes();
    const std::int64_t extent = loop.extent.constant_part();
    code_.line("TT_UNROLL({})", (extent + lanes - 1) / lanes);
    code_.braces(
        fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", vector_counter(loop), (extent + lanes - 1) / lanes), [&] {
          code_.line("const int64_t {} = {} + {} * LANES;", loop.name, range.first, vector_counter(loop));
          if (range.is_whole && extent % lanes == 0) return step(loop, {code_, plan_}, "LANES");
          code_.line("const int count = tt_min({} - {}, LANES);", range.end, loop.name);
          code_.guarded(fmt::format("{} < {}", loop.name, range.end), [&] { step(loop, {code_, plan_}, "count"); });
        });
  }

  void vectors(const Loop& loop, Predicate& predicate) {
    Range range{"0", c_index(loop.extent)};
    range.narrow(loop, predicate);
    const std::int64_t lanes = plan_.machine.lanes();
    const auto reaches = [&](std::int64_t steps) {
      return !loop.extent.is_constant() || loop.extent.constant_part() >= steps;
    };
    const auto leaves_rest = [&](std::int64_t steps) {
      return !range.is_whole || !loop.extent.is_constant() || loop.extent.constant_part() % steps != 0;
    };
    const std::string& name = loop.name;
    code_.guarded(range.first + " < " + range.end, [&] {
      code_.line("int64_t {} = {};", name, range.first);
      code_.line("const int64_t {}_end = {};", name, range.end);
      ValueWriter values(code_, plan_);
      if (body_.value) values.hoist(body_.value, name);
      if (body_.ways > 1 && reaches(body_.ways * lanes)) {
        code_.braces(fmt::format("while ({0} + {1} * LANES <= {0}_end)", name, body_.ways), [&] {
          code_.line("TT_UNROLL({})", body_.ways);
          code_.braces(fmt::format("for (int way = 0; way < {}; ++way, {} += LANES)", body_.ways, name),
                       [&] { step(loop, values, "LANES", "way"); });
        });
      }
      if (reaches(lanes) && (body_.ways == 1 || leaves_rest(body_.ways * lanes)))
        code_.braces(fmt::format("for (; {0} + LANES <= {0}_end; {0} += LANES)", name),
                     [&] { step(loop, values, "LANES"); });
      if (!leaves_rest(lanes)) return;
      code_.guarded(fmt::format("{0} < {0}_end", name), [&] {
        code_.line("const int count = {0}_end - {0};", name);
        step(loop, values, "count");
      });
    });
  }

  Code& code_;
  const NestPlan& plan_;
  const LoopBody& body_;
};

}  // namespace

Predicate take_dependent(Predicate& predicate, std::span<const Loop* const> loops) {
  const auto is_listed = [&](const std::string& name) { return std::ranges::count(loops, name, &Loop::name) != 0; };
  const auto dependent = std::ranges::stable_partition(
      predicate, [&](const loop::Less& part) { return !depends_on(part.slack(), is_listed); });
  Predicate taken(dependent.begin(), dependent.end());
  predicate.erase(dependent.begin(), dependent.end());
  return taken;
}

bool are_bounds(const Predicate& predicate, const Loop& loop) {
  return std::ranges::all_of(predicate, [&](const loop::Less& part) { return is_bound(part, loop); });
}

void write_loops(Code& code, const NestPlan& plan, std::span<const Loop* const> loops, Predicate predicate,
                 const LoopBody& body) {
  LoopWriter(code, plan, body).write(loops, std::move(predicate));
}

}  // namespace tautomer::codegen
