#include <algorithm>
#include <numeric>
#include <ranges>

#include "fusion/guesses.hpp"

namespace tautomer::optimize {
namespace {

/// A score plus a number below this is that number.
constexpr double absorbing_fill = -1e30;

ir::Size quotient(const ir::Size& whole, const ir::Size& part) {
  const std::optional<ir::Size> exact = part == 0 ? std::nullopt : exact_quotient(whole, part);
  return exact ? *exact : throw Misfit();
}

/// A product of two run-time values as a batch of matrix products, seen from one of its operands.
class BatchedProduct {
 public:
  BatchedProduct(const Neighbours& around, ValueId result, std::size_t left_operand)
      : left(around.maker(result).operands[left_operand]), right(around.maker(result).operands[1 - left_operand]) {
    const ir::Graph& graph = around.info().graph();
    const ir::Application applied = graph.application(graph[result].producer);
    const auto* contract = std::get_if<ir::primitive::Contract>(&applied.definition.steps().back().primitive);
    if (contract == nullptr) throw Misfit();
    const ir::Labels& a = contract->inputs[left_operand];
    const ir::Labels& b = contract->inputs[1 - left_operand];
    const auto has = [](const ir::Labels& labels, std::size_t label) { return std::ranges::count(labels, label) > 0; };
    std::array<ir::Labels, 4> kinds;
    auto& [batch, rows, depth, columns] = kinds;
    for (const std::size_t label : contract->result)
      (!has(a, label) ? columns : has(b, label) ? batch : rows).push_back(label);
    std::ranges::copy_if(a, std::back_inserter(depth),
                         [&](std::size_t label) { return !has(contract->result, label); });
    const auto order = [](const ir::Labels& own, std::initializer_list<ir::Labels> runs) {
      ir::Axes axes;
      for (const std::size_t label : runs | std::views::join)
        axes.push_back(std::ranges::find(own, label) - own.begin());
      if (axes.size() != own.size() || std::ranges::count(axes, own.size()) > 0) throw Misfit();
      return axes;
    };
    left_order = order(a, {batch, rows, depth});
    right_order = order(b, {batch, depth, columns});
    right_flipped = order(b, {batch, columns, depth});
    result_order = order(contract->result, {batch, rows, columns});
    const auto sizes = [&](const ir::Labels& labels) {
      ir::Shape shape;
      for (const std::size_t label : labels) shape.push_back(contract->sizes[label]);
      return shape;
    };
    batch_shape = sizes(batch);
    row_count = product(sizes(rows));
    depth_count = product(sizes(depth));
    column_count = product(sizes(columns));
    for (const std::size_t axis : std::span(right_order).first(batch.size())) right_batch *= around.shape(right)[axis];
  }

  ValueId left;
  ValueId right;
  /// The axes of each in the order of a product: batch, rows, depth and columns. `right_flipped` has the depth last.
  ir::Axes left_order;
  ir::Axes right_order;
  ir::Axes right_flipped;
  ir::Axes result_order;
  ir::Shape batch_shape;
  ir::Size row_count;
  ir::Size depth_count;
  ir::Size column_count;
  /// The matrices that the right operand really has.
  ir::Size right_batch = 1;
};

class AttentionGuesser {
 public:
  AttentionGuesser(const Guessing& guessing, ValueId anchor)
      : guessing_(guessing), around_(guessing.around), anchor_(anchor) {}

  void run() {
    const auto passes = [&](ValueId value) {
      return around_.is_layout(value) || around_.is(value, {"mul", "div", "where", "isnan"});
    };
    const std::vector<ValueId> weights = around_.below(anchor_, 6, passes);
    for (const ValueId weight : weights) {
      if (!around_.is(weight, {"isnan"})) continue;
      if (!only_puts_zeros(weight)) return;
      nan_tests_.push_back(weight);
    }
    for (const ValueId weight : weights) {
      for (const ValueId mixed :
           around_.below(weight, 1, [&](ValueId value) { return is_product(value); }) | std::views::drop(1)) {
        if ((!path_.empty() || find_scores(around_.maker(anchor_).operands.front(), 8)) && guess_mixing(weight, mixed))
          return;
      }
    }
  }

 private:
  /// Whether each use of `test` is `where(isnan(w), 0, w)`. No real number is NaN, so the proof would hold for any
  /// other.
  bool only_puts_zeros(ValueId test) const {
    return std::ranges::all_of(around_.info().users(test), [&](NodeId id) {
      const ir::Node& user = around_.info().graph()[id];
      if (!user.operation.is("where") || user.operands[2] != around_.maker(test).operands[0]) return false;
      const ValueId fill = user.operands[1];
      return around_.uniform(around_.is(fill, {"broadcast_to"}) ? around_.maker(fill).operands[0] : fill) == 0;
    });
  }

  bool is_product(ValueId value) const {
    return around_.is(value, {"matmul", "einsum"}) && around_.maker(value).operands.size() == 2 &&
           std::ranges::all_of(around_.maker(value).operands, [&](ValueId x) { return around_.info().is_run_time(x); });
  }

  /// The operand that a node multiplies or divides by a constant; invalid if it does something else.
  ValueId scaled_operand(ValueId value) const {
    if (!around_.is(value, {"mul", "div"})) return {};
    const std::vector<ValueId>& operands = around_.maker(value).operands;
    if (around_.scalar(operands[1])) return operands[0];
    return around_.is(value, {"mul"}) && around_.scalar(operands[0]) ? operands[1] : ValueId();
  }

  /// Fills `path_` with the values from the scores' product down to `value`.
  bool find_scores(ValueId value, int depth) {
    const bool passes =
        around_.is_layout(value) || scaled_operand(value).valid() || around_.is(value, {"add", "sub", "where"});
    const auto leads_on = [&](ValueId operand) { return find_scores(operand, depth - 1); };
    if (!is_product(value) && !(depth > 0 && passes && std::ranges::any_of(around_.maker(value).operands, leads_on)))
      return false;
    path_.push_back(value);
    return true;
  }

  bool guess_mixing(ValueId weights, ValueId mixed) const {
    // The division may come after the product.
    const auto divides = [&](ValueId value) {
      return around_.is(anchor_, {"exp"}) && around_.is(value, {"mul", "div"});
    };
    for (const ValueId root : around_.below(mixed, 1, divides)) {
      for (const std::size_t queries : {0, 1}) {
        try {
          const BatchedProduct scores(around_, path_.front(), queries);
          const BatchedProduct mixing(around_, mixed, around_.maker(mixed).operands[0] == weights ? 0 : 1);
          if (scores.column_count == mixing.depth_count && guess(scores, mixing, mixed, root)) return true;
        } catch (const Misfit&) {
          return false;
        }
      }
    }
    return false;
  }

  /// Where the moves, and if `with_scales` the scalings, start that make `value` for one user.
  ValueId source_of(ValueId value, bool with_scales) const {
    while (around_.info().users(value).size() == 1 && !around_.info().is_visible(value)) {
      const ValueId next = around_.is_layout(value) ? around_.maker(value).operands[0]
                           : with_scales            ? scaled_operand(value)
                                                    : ValueId();
      if (!next.valid()) break;
      value = next;
    }
    return value;
  }

  /// What is added to the scores at one step of the path, or chooses among them; invalid if nothing is.
  ValueId mask_at(std::size_t step) const {
    const ValueId value = path_[step];
    const std::vector<ValueId>& operands = around_.maker(value).operands;
    if (around_.is(value, {"where"})) return operands[0];
    if (!around_.is(value, {"add", "sub"})) return {};
    const ValueId other = operands[operands[0] == path_[step - 1] ? 1 : 0];
    const std::vector<ValueId> above =
        around_.above(other, 3, [&](ValueId x) { return around_.is_reshape(x) || around_.is(x, {"max", "neg"}); });
    return around_.scalar(other) || std::ranges::count(above, path_[step - 1]) > 0 ? ValueId() : other;
  }

  struct Scale {
    ClaimValue exact;
    double value = 1;
  };

  /// Multiplies or divides `term` as the node that makes `value` does.
  ClaimValue rescaled(FusionClaim& claim, ClaimValue term, ValueId value) const {
    const ir::Node& node = around_.maker(value);
    return claim.call(node.operation,
                      {term, claim.copy(node.operands[node.operands[0] == scaled_operand(value) ? 1 : 0])});
  }

  void take_scale(FusionClaim& claim, ValueId value, Scale& scale) const {
    const ir::Node& node = around_.maker(value);
    const double factor = *around_.scalar(node.operands[node.operands[0] == scaled_operand(value) ? 1 : 0]);
    scale = {rescaled(claim, scale.exact, value),
             node.operation.is("mul") ? scale.value * factor : scale.value / factor};
  }

  ClaimValue unscaled(FusionClaim& claim, ValueId value, Scale& scale) const {
    if (value == source_of(value, true)) return claim.copy(value);
    if (around_.is_layout(value)) {
      return claim.call(around_.maker(value).operation, {unscaled(claim, around_.maker(value).operands[0], scale)});
    }
    take_scale(claim, value, scale);
    return unscaled(claim, scaled_operand(value), scale);
  }

  /// A mask of one step, with four axes that broadcast to `all`.
  ClaimValue placed(FusionClaim& claim, ClaimValue mask, std::size_t step, const ir::Shape& all) const {
    ir::Shape own = around_.shape(mask_at(step));
    if (around_.shape(path_[step]) != all && own.size() > 2)
      return claim.reshape(claim.broadcast(mask, around_.shape(path_[step])), all);
    own.insert(own.begin(), 4 - own.size(), 1);
    return claim.broadcast(claim.reshape(mask, own), {own[0], own[1], all[2], all[3]});
  }

  /// What is added to the scores up to this step, given `total` for the steps before it.
  ClaimValue with_mask(FusionClaim& claim, std::optional<ClaimValue> total, std::size_t step,
                       const ir::Shape& all) const {
    const ValueId value = path_[step];
    const ClaimValue mask = claim.copy(mask_at(step));
    const auto with = [&](ClaimValue addend) {
      addend = placed(claim, addend, step, all);
      return total ? claim.call("add", {*total, addend}) : addend;
    };
    if (!around_.is(value, {"where"})) return with(around_.is(value, {"sub"}) ? claim.call("neg", {mask}) : mask);
    const std::vector<ValueId>& operands = around_.maker(value).operands;
    const bool keeps_first = operands[1] == path_[step - 1];
    const std::optional<double> fill = around_.scalar(operands[keeps_first ? 2 : 1]);
    if (!fill || !(*fill <= absorbing_fill)) throw Misfit();
    const ClaimValue barred = claim.number(*fill);
    const auto barring = [&](ClaimValue condition, ClaimValue kept) {
      return claim.call("where", {condition, keeps_first ? kept : barred, keeps_first ? barred : kept});
    };
    const ClaimValue offsets = claim.unknown(barring(mask, claim.number(0)), around_.shape(operands[0]));
    claim.assume(value, claim.call("add", {claim.copy(path_[step - 1]), offsets}));
    ClaimValue result = with(offsets);
    // The fill absorbs a score, but not an earlier mask, which it replaces.
    if (total) result.written = barring(placed(claim, mask, step, all), *total).written;
    return result;
  }

  /// The masks as one, for scores of the shape `all`. Also takes the scales on the path.
  std::optional<ClaimValue> follow_path(FusionClaim& claim, const ir::Shape& all, Scale& scale) const {
    std::optional<ClaimValue> total;
    for (std::size_t step = 1; step < path_.size(); ++step) {
      if (scaled_operand(path_[step]).valid()) {
        take_scale(claim, path_[step], scale);
        if (total) total = rescaled(claim, *total, path_[step]);
      }
      if (mask_at(step).valid()) total = with_mask(claim, total, step, all);
    }
    return total;
  }

  /// [batch, heads, queries, keys], as the graph has them somewhere if it does.
  ir::Shape shape_of_scores(const BatchedProduct& scores) const {
    const ir::Size matrices = product(scores.batch_shape);
    for (const ValueId value : std::views::reverse(path_)) {
      const ir::Shape& shape = around_.shape(value);
      if (value != path_.front() && shape.size() == 4 && shape[3] == scores.column_count) return shape;
    }
    if (around_.is_reshape(scores.left)) {
      const ir::Shape& shape = around_.shape(around_.maker(scores.left).operands[0]);
      if (shape.size() == 4 && shape[0] * shape[1] == matrices)
        return {shape[0], shape[1], scores.row_count, scores.column_count};
    }
    const ir::Size batch = scores.batch_shape.empty() ? 1 : scores.batch_shape.front();
    return {batch, product(std::span(scores.batch_shape).subspan(scores.batch_shape.empty() ? 0 : 1)), scores.row_count,
            scores.column_count};
  }

  bool guess(const BatchedProduct& scores, const BatchedProduct& mixing, ValueId mixed, ValueId root) const {
    std::vector operands{source_of(scores.left, true), source_of(scores.right, true), source_of(mixing.right, false)};
    for (std::size_t step = 1; step < path_.size(); ++step) {
      if (mask_at(step).valid()) operands.push_back(mask_at(step));
    }
    std::vector<ValueId> moves{root};
    while (around_.info().users(moves.back()).size() == 1) {
      const std::vector<ValueId> next =
          around_.below(moves.back(), 1, [&](ValueId value) { return around_.is_layout(value); });
      if (next.size() == 1) break;
      moves.push_back(next.back());
    }
    return guessing_.guess(fuse_attention, moves.back(), operands, [&](FusionClaim& claim) {
      claim.allowed_tests = nan_tests_;
      ir::Shape ordered;
      for (const std::size_t axis : mixing.result_order) ordered.push_back(around_.shape(mixed)[axis]);
      ir::Axes back(ordered.size());
      for (std::size_t axis = 0; axis < back.size(); ++axis) back[mixing.result_order[axis]] = axis;
      for (ClaimValue form : forms(claim, scores, mixing)) {
        form = claim.transpose(claim.reshape(form, ordered), back);
        for (const ValueId move : moves | std::views::drop(1)) form = claim.call(around_.maker(move).operation, {form});
        claim.add_form(form);
      }
      add_fringe(claim, operands);
    });
  }

  /// Each gives [batch, heads, queries, width].
  std::vector<ClaimValue> forms(FusionClaim& claim, const BatchedProduct& scores, const BatchedProduct& mixing) const {
    const ir::Shape all = shape_of_scores(scores);
    // Where only one of the keys and the values is shared among heads, it is repeated.
    const bool are_shared_alike = scores.right_batch == mixing.right_batch;
    const ir::Size key_heads = !are_shared_alike ? all[1] : quotient(scores.right_batch, all[0]);
    const std::array<ir::Shape, 3> shapes{{{all[0], all[1], all[2], scores.depth_count},
                                           {all[0], key_heads, all[3], scores.depth_count},
                                           {all[0], key_heads, all[3], mixing.column_count}}};
    Scale scale{claim.number(1)};
    std::vector<ClaimValue> split;
    split.push_back(claim.reshape(claim.transpose(unscaled(claim, scores.left, scale), scores.left_order), shapes[0]));
    const auto add_by_heads = [&](ClaimValue matrices, const ir::Size& count, const ir::Shape& to) {
      const ir::Size heads = quotient(count, to[0]);
      if (heads != to[1]) {
        matrices = claim.broadcast(claim.reshape(matrices, {to[0], heads, 1, to[2], to[3]}),
                                   {to[0], heads, quotient(to[1], heads), to[2], to[3]});
      }
      split.push_back(claim.reshape(matrices, to));
    };
    add_by_heads(claim.transpose(unscaled(claim, scores.right, scale), scores.right_flipped), scores.right_batch,
                 shapes[1]);
    add_by_heads(claim.transpose(claim.copy(mixing.right), mixing.right_order), mixing.right_batch, shapes[2]);
    if (const std::optional<ClaimValue> mask = follow_path(claim, all, scale)) split.push_back(*mask);

    std::vector<ClaimValue> results;
    // The first `joined` operands have their heads side by side.
    const auto add = [&](const ir::Operation& operation, std::size_t joined) {
      std::vector<ClaimValue> operands = split;
      for (std::size_t i = 0; i < joined; ++i) {
        operands[i] = claim.reshape(claim.transpose(split[i], {0, 2, 1, 3}),
                                    {shapes[i][0], shapes[i][2], shapes[i][1] * shapes[i][3]});
      }
      ClaimValue result = claim.call(operation.with("scale", scale.value), operands);
      operands[0] = claim.call("mul", {operands[0], scale.exact});
      result.proved = claim.call(operation, operands).proved;
      // A row that is barred in full has no number for any weight, and so none in its result.
      if (!nan_tests_.empty() && split.size() == 4)
        result = claim.call("where", {claim.call("isnan", {result}), claim.number(0), result});
      results.push_back(
          joined == 0
              ? result
              : claim.transpose(claim.reshape(result, {all[0], all[2], all[1], mixing.column_count}), {0, 2, 1, 3}));
    };
    const ir::Operation standard("attention", {{"scale", 1.0}});
    add(standard, 0);
    if (!all[1].is_constant() || !key_heads.is_constant()) return results;
    add(standard.with("heads", all[1]).with("key_heads", key_heads), 3);
    for (const std::size_t joined : {1, 3}) {
      if (key_heads == all[1]) add(ir::Operation("multi_head_attention", {{"scale", 1.0}, {"heads", all[1]}}), joined);
    }
    return results;
  }

  /// Tools also look for the projections before the heads, and for the arithmetic that makes a mask of ones and zeros.
  void add_fringe(FusionClaim& claim, const std::vector<ValueId>& operands) const {
    const GraphInfo& info = around_.info();
    const auto is_prepared = [&](ValueId value) {
      return around_.is_layout(value) ||
             around_.is(value, {"slice", "cast", "stretch", "broadcast_to", "tile", "where"}) ||
             (around_.is(value, {"add", "sub", "mul", "matmul", "gemm"}) &&
              std::ranges::count_if(around_.maker(value).operands, [&](ValueId x) { return info.is_run_time(x); }) ==
                  1);
    };
    const auto passes = [&](ValueId value) { return is_prepared(value) && !around_.is(value, {"matmul", "gemm"}); };
    for (const ValueId operand : operands) {
      for (const ValueId value : around_.above(operand, 8, passes)) {
        if (is_prepared(value)) claim.fringe.push_back(info.graph()[value].producer);
      }
    }
  }

  const Guessing& guessing_;
  const Neighbours& around_;
  ValueId anchor_;
  /// From the product of queries and keys to the anchor's operand.
  std::vector<ValueId> path_;
  std::vector<ValueId> nan_tests_;
};

}  // namespace

void guess_attention(const Guessing& guessing, ValueId anchor) { AttentionGuesser(guessing, anchor).run(); }

}  // namespace tautomer::optimize
