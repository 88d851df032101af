#include <algorithm>
#include <ranges>

#include "fusion/guesses.hpp"

namespace tautomer::optimize {
namespace {

/// Along the axis `back` from the last.
bool has_equal_halves(const ir::Tensor& table, std::size_t back) {
  const ir::Extents tail(table.extents().end() - static_cast<std::ptrdiff_t>(back) - 1, table.extents().end());
  const std::size_t half = ir::element_count(tail) * byte_width(table.element()) / 2;
  const std::string_view bytes = table.bytes();
  for (std::size_t row = 0; row < bytes.size(); row += 2 * half) {
    if (bytes.substr(row, half) != bytes.substr(row + half, half)) return false;
  }
  return true;
}

/// Shows that the second half of an axis of an even `width` repeats the first.
struct RepeatFinder {
  const Neighbours& around;
  const ir::Size& width;
  /// Gains the nodes that show it.
  std::vector<NodeId>& nodes;

  /// For the axis `back` from the last, which may also broadcast.
  bool repeats(ValueId value, std::size_t back) const {
    constexpr std::size_t most_nodes = 24;
    const ir::Graph& graph = around.info().graph();
    const ir::Shape& shape = around.shape(value);
    if (back >= shape.size() || shape[shape.size() - 1 - back] == 1) return true;
    const std::size_t axis = shape.size() - 1 - back;
    if (shape[axis] != width || nodes.size() > most_nodes) return false;
    if (graph[value].data) return has_equal_halves(*graph[value].data, back);
    if (around.info().rewritable(value) == nullptr) return false;
    nodes.push_back(graph[value].producer);
    const ir::Operation& operation = around.maker(value).operation;
    const std::vector<ValueId>& operands = around.maker(value).operands;
    if (operation.is("concat")) return operation.axis() == axis && operands.size() == 2 && operands[0] == operands[1];
    if (operation.is("transpose")) return repeats(operands[0], shape.size() - 1 - operation.axes("perm")[axis]);
    if (operation.is("gather") || operation.is("slice"))
      return operation.axis() + back + 1 < around.shape(operands[0]).size() && repeats(operands[0], back);
    if (operation.is("matmul")) {
      return back < 2 && around.shape(operands[0]).size() > 1 && around.shape(operands[1]).size() > 1 &&
             repeats(operands[1 - back], back);
    }
    if (operation.is("reshape") || operation.is("expand_dims")) {
      const ir::Shape& from = around.shape(operands[0]);
      return back < from.size() &&
             std::equal(shape.rbegin(), shape.rend() - static_cast<std::ptrdiff_t>(axis), from.rbegin()) &&
             repeats(operands[0], back);
    }
    return (around.info().inferred(graph[value].producer)->is_elementwise || operation.is("broadcast_to")) &&
           std::ranges::all_of(operands, [&](ValueId operand) { return repeats(operand, back); });
  }
};

struct RotaryGuess {
  ValueId x;
  ValueId root;
  /// The cosines and the sines.
  std::vector<ValueId> tables;
  bool is_interleaved = false;
};

void fill_rotary(const Neighbours& around, const RotaryGuess& guess, FusionClaim& claim) {
  const ir::Shape& shape = around.shape(guess.x);
  const ir::Size half = floor_div(shape[3], 2);
  // The angles are the same for all heads, which shows where those are.
  const ir::Shape& first = around.shape(guess.tables.front());
  const bool has_heads_last =
      first.size() > 2 && first[first.size() - 2] == 1 && first[first.size() - 3] != 1 && shape[2].is_constant();
  const ir::Shape angles{shape[0], shape[has_heads_last ? 1 : 2], half};
  std::vector operands{claim.copy(guess.x)};
  for (const ValueId table : guess.tables) {
    ir::Shape own = around.shape(table);
    if (own.empty() || own.size() > 4) throw Misfit();
    ClaimValue part = claim.copy(table);
    if (own.back() != half) {
      if (guess.is_interleaved || own.back() != shape[3] ||
          !RepeatFinder{around, shape[3], claim.context}.repeats(table, 0))
        throw Misfit();
      own.back() = half;
      const ir::Size last(-1);
      part = claim.unknown(
          claim.call(ir::Operation("slice", {{"axis", last}, {"start", ir::Size(0)}, {"stop", half}}), {part}), own);
      claim.assume(table, claim.call(ir::Operation("concat", {{"axis", last}}), {part, part}));
    }
    own.insert(own.begin(), 4 - own.size(), 1);
    operands.push_back(claim.broadcast(claim.reshape(part, {own[0], own[has_heads_last ? 1 : 2], half}), angles));
  }
  ir::Operation rotary("rotary_embedding", {{"interleaved", ir::Size(guess.is_interleaved ? 1 : 0)}});
  if (has_heads_last) {
    rotary = rotary.with("heads", shape[2]);
    operands[0] = claim.reshape(operands[0], {shape[0], shape[1], shape[2] * shape[3]});
  }
  claim.add_form(claim.reshape(claim.call(rotary, operands), around.shape(guess.root)));
  // The same with a row of the tables for each position.
  const ir::Size rows = angles[0] * angles[1];
  for (ClaimValue& table : std::span(operands).subspan(1)) table = claim.reshape(table, {rows, half});
  operands.push_back(
      claim.reshape(claim.call(ir::Operation("arange", {{"shape", ir::Shape{rows}}}), {}), {angles[0], angles[1]}));
  claim.add_form(claim.reshape(claim.call(rotary, operands), around.shape(guess.root)));
}

}  // namespace

void guess_rotary_embedding(const Guessing& guessing, ValueId anchor) {
  const Neighbours& around = guessing.around;
  const auto is_part = [&](ValueId value) { return around.is(value, {"slice", "strided_slice"}); };
  const auto is_pointwise = [&](ValueId value) { return around.is_arithmetic(value) || around.is_reshape(value); };
  const auto passes = [&](ValueId value) { return value == anchor || is_pointwise(value) || is_part(value); };
  const std::vector<ValueId> above =
      around.above(anchor, 5, [&](ValueId value) { return value == anchor || is_pointwise(value); });
  const auto part = std::ranges::find_if(above, [&](ValueId value) {
    return is_part(value) && around.maker(value).operation.axis() == 3 && around.shape(value).size() == 4 &&
           around.shape(value)[3] * 2 == around.shape(around.maker(value).operands[0])[3];
  });
  if (part == above.end() || !around.shape(*part)[3].is_constant()) return;
  RotaryGuess guess{.x = around.maker(*part).operands[0], .is_interleaved = around.is(*part, {"strided_slice"})};
  for (const ValueId root : around.below(anchor, 3, is_pointwise)) {
    std::optional<std::vector<ValueId>> tables = around.side_inputs(root, guess.x, passes);
    if (around.shape(root) != around.shape(guess.x) || !tables || tables->size() != 2) continue;
    guess.root = root;
    for (guess.tables = *tables;; std::ranges::reverse(guess.tables)) {
      const auto fill = [&](FusionClaim& claim) { fill_rotary(around, guess, claim); };
      if (guessing.guess(fuse_rotary_embedding, root, std::array{guess.x, guess.tables[0], guess.tables[1]}, fill))
        return;
      if (guess.tables != *tables) break;
    }
  }
}

}  // namespace tautomer::optimize
