#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "tautomer/eval/layout.hpp"
#include "tautomer/eval/pairwise_order.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::eval {

/// A tensor whose elements lie in a flat `Buffer`, which is cheap to copy.
template <class Buffer>
struct View {
  Buffer buffer;
  Layout layout;
};

/// What a fold combines two elements with.
constexpr ir::Function function_of(ir::Fold fold) {
  if (fold == ir::Fold::sum) return ir::Function::add;
  if (fold == ir::Fold::prod) return ir::Function::mul;
  return fold == ir::Fold::max ? ir::Function::maximum : ir::Function::minimum;
}

/// Runs the steps of a definition. It does the index arithmetic and finds what is undefined; `Kernels` makes and
/// combines flat buffers of numbers. `ScalarKernels` in scalar_kernels.hpp shows the members that it needs, and
/// supplies them for any number type.
template <class Kernels>
class Interpreter {
 public:
  using Buffer = typename Kernels::Buffer;
  using Value = View<Buffer>;

  /// Both must outlive this.
  Interpreter(Kernels& kernels, const ir::SizeValues& sizes) : kernels_(kernels), sizes_(sizes) {}

  /// The value of the last step, dense. `operands` holds the dense value of each `Operand` step, which come first.
  /// Throws an `Error` without a place where the result is undefined.
  Value run(std::span<const ir::Step> steps, std::span<const Buffer> operands) {
    const ir::StepId last(steps.size() - 1);
    return std::move(run(steps, operands, {&last, 1}).front());
  }

  /// The same for several steps.
  std::vector<Value> run(std::span<const ir::Step> steps, std::span<const Buffer> operands,
                         std::span<const ir::StepId> wanted) {
    steps_ = steps;
    operands_ = operands;
    values_.assign(steps.size(), Value());
    std::vector<std::size_t> last_use(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const ir::StepId input : steps[i].inputs) last_use[input.index()] = i;
    }
    for (const ir::StepId result : wanted) last_use[result.index()] = steps.size();
    for (current_ = 0; current_ < steps.size(); ++current_) {
      kernels_.poll();
      extents_ = ir::evaluate(step().type.shape, sizes_);
      if (std::ranges::any_of(extents_, [](std::int64_t extent) { return extent < 0; })) {
        throw Error("a size is negative");
      }
      values_[current_] = std::visit([this](const auto& how) { return this->execute(how); }, step().primitive);
      for (const ir::StepId input : step().inputs) {
        if (last_use[input.index()] == current_) values_[input.index()] = Value();
      }
    }
    std::vector<Value> results;
    for (const ir::StepId result : wanted) {
      const Value& value = values_[result.index()];
      results.push_back({dense(value), Layout::dense(value.layout.extents)});
    }
    values_.clear();
    return results;
  }

 private:
  const ir::Step& step() const { return steps_[current_]; }
  ir::ElementType element() const { return step().type.element; }
  const ir::Step& input_step(std::size_t i) const { return steps_[step().inputs[i].index()]; }
  const Value& input(std::size_t i) const { return values_[step().inputs[i].index()]; }
  Value result(Buffer buffer) const { return {std::move(buffer), Layout::dense(extents_)}; }

  /// An input as the step's elements see it, without a copy.
  Value view(const ir::IndexMap& map, std::size_t i) const {
    return {input(i).buffer, input(i).layout.accessed(map.inputs[i], extents_, sizes_)};
  }

  Buffer dense(const Value& value) {
    const std::size_t count = value.layout.count();
    if (value.layout.is_dense() && kernels_.count(value.buffer) == count) return value.buffer;
    const Layout target = Layout::dense(value.layout.extents);
    return kernels_.assemble({&value, 1}, {&target, 1}, count);
  }

  Value execute(const ir::primitive::Operand& /*unused*/) { return result(operands_[current_]); }
  Value execute(const ir::primitive::Number& number) { return result(kernels_.number(number.value, element())); }
  Value execute(const ir::primitive::Sizes& sizes) {
    ir::Extents values = ir::evaluate(sizes.values, sizes_);
    if (element() == ir::ElementType::boolean)
      std::ranges::replace_if(values, [](std::int64_t value) { return value != 0; }, 1);
    return result(kernels_.integers(values, element()));
  }
  Value execute(const ir::primitive::Positions& /*unused*/) {
    check_element_count(ir::ElementType::i64, static_cast<std::size_t>(extents_.front()));
    return result(kernels_.integers(counting(0, static_cast<std::size_t>(extents_.front())), element()));
  }
  Value execute(const ir::primitive::Cast& /*unused*/) {
    return result(kernels_.cast(dense(input(0)), input_step(0).type.element, element()));
  }

  Value execute(const ir::primitive::Map& map) {
    std::vector<Value> inputs;
    const ir::IndexMap indices = ir::index_map(steps_, step());
    for (std::size_t i = 0; i < step().inputs.size(); ++i) inputs.push_back(view(indices, i));
    return result(kernels_.map(map.function, inputs, input_step(inputs.size() - 1).type.element, element()));
  }

  Value execute(const ir::primitive::Reduce& reduce) { return result(fold(reduce.fold, input(0), reduce.axes)); }

  Buffer fold(ir::Fold how, Value value, const ir::Axes& axes) {
    const std::size_t rank = value.layout.extents.size();
    std::size_t first = axes.empty() ? rank : axes.front();
    if (!axes.empty() && axes.back() - first >= axes.size()) {
      ir::Axes order;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
      }
      first = order.size();
      order.insert(order.end(), axes.begin(), axes.end());
      value.layout = value.layout.permuted(order);
    }
    const Lanes lanes = Lanes::along(value.layout.extents, first, first + axes.size());
    return kernels_.reduce(how, dense(value), lanes, element());
  }

  /// Each tensor has an axis for each label, whose extent becomes 1 once it is summed over.
  Value execute(const ir::primitive::Contract& contract) {
    ir::Extents extents = ir::evaluate(contract.sizes, sizes_);
    const PairwiseOrder order = pairwise_order(contract, extents);
    std::vector<Value> tensors;
    for (std::size_t i = 0; i < contract.inputs.size(); ++i)
      tensors.push_back(sum_own_labels(input(i), contract.inputs[i], order.own[i], extents));
    for (const PairProduct& step : order.products) {
      Value left = std::move(tensors[step.left]);
      Value right = std::move(tensors[step.right]);
      left.layout.extents = right.layout.extents = extents;
      std::vector<bool> is_summed(extents.size());
      for (const std::size_t label : step.summed) is_summed[label] = true;
      const ProductPlan plan = plan_product(left.layout, right.layout, is_summed);
      tensors.push_back({kernels_.multiply(dense({left.buffer, plan.left}), dense({right.buffer, plan.right}),
                                           plan.product, element()),
                         plan.result});
      extents = plan.result.extents;
    }
    return {tensors.back().buffer, tensors.back().layout.permuted(contract.result)};
  }

  /// `value` with an axis for each label, summed over `own`, whose `extents` become 1.
  Value sum_own_labels(const Value& value, const ir::Labels& labels, const ir::Labels& own, ir::Extents& extents) {
    Layout layout = value.layout.labelled(labels, extents);
    if (own.empty()) return {value.buffer, std::move(layout)};
    for (std::size_t label = 0; label < extents.size(); ++label) {
      if (std::ranges::count(labels, label) == 0) layout.extents[label] = 1;
    }
    Buffer sums = fold(ir::Fold::sum, {value.buffer, layout}, own);
    for (const std::size_t label : own) extents[label] = layout.extents[label] = 1;
    return {std::move(sums), Layout::dense(layout.extents).broadcast(extents)};
  }

  /// `Permute`, `Broadcast`, `Slice` and `Windows` change the layout alone.
  template <class Movement>
  Value execute(const Movement& /*unused*/) {
    return view(ir::index_map(steps_, step()), 0);
  }
  Value execute(const ir::primitive::Reshape& /*unused*/) {
    std::optional<Layout> layout = input(0).layout.reshaped(extents_);
    return layout ? Value{input(0).buffer, std::move(*layout)} : result(dense(input(0)));
  }

  Value execute(const ir::primitive::Concat& concat) {
    const Layout whole = Layout::dense(extents_);
    std::vector<Value> parts;
    std::vector<Layout> targets;
    std::int64_t start = 0;
    for (std::size_t i = 0; i < step().inputs.size(); ++i) {
      parts.push_back(input(i));
      targets.push_back(whole.sliced(concat.axis, start, input(i).layout.extents[concat.axis]));
      start += targets.back().extents[concat.axis];
    }
    return result(kernels_.assemble(parts, targets, whole.count()));
  }

  Value execute(const ir::primitive::Gather& gather) {
    const Lanes lanes = Lanes::along(input(0).layout.extents, gather.axis, gather.axis + 1);
    std::vector<std::int64_t> indices = kernels_.indices(dense(input(1)));
    resolve_indices(indices, lanes.length);
    return result(kernels_.gather(dense(input(0)), lanes, indices));
  }

  static ir::Extents counting(std::size_t first, std::size_t count) {
    ir::Extents numbers(count);
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(first));
    return numbers;
  }

  /// Each round combines, for all rows at once, the next update of each row that has one left.
  Value execute(const ir::primitive::Scatter& scatter) {
    const Lanes lanes = Lanes::along(extents_, 0, 1);
    std::vector<std::int64_t> targets = kernels_.indices(dense(input(1)));
    resolve_indices(targets, lanes.length);
    const ScatterPlan plan = plan_scatter(targets, lanes.length, scatter.fold.has_value());
    const auto rows_of = [&](const Buffer& from, std::size_t length, std::span<const std::int64_t> picks) {
      const auto count = static_cast<std::int64_t>(picks.size() * lanes.inner);
      return Value{kernels_.gather(from, {1, length, lanes.inner}, picks), Layout::dense({count})};
    };
    const Buffer data = dense(input(0));
    const Buffer updates = dense(input(2));
    std::size_t total = lanes.length * lanes.inner;
    std::vector<Value> parts{{data, Layout::dense({static_cast<std::int64_t>(total)})}};
    std::size_t open = plan.touched.size();
    Value sums = rows_of(data, lanes.length, plan.touched);
    for (std::size_t round = 0; round < plan.rounds.size(); ++round) {
      kernels_.poll();
      const std::vector pair{std::move(sums), rows_of(updates, targets.size(), plan.rounds[round])};
      const Buffer combined =
          scatter.fold ? kernels_.map(function_of(*scatter.fold), pair, element(), element()) : pair[1].buffer;
      const std::size_t left = round + 1 < plan.rounds.size() ? plan.rounds[round + 1].size() : 0;
      parts.push_back(rows_of(combined, open, counting(left, open - left)));
      sums = rows_of(combined, std::exchange(open, left), counting(0, left));
    }
    std::vector<Layout> places;
    total += plan.touched.size() * lanes.inner;
    std::int64_t start = 0;
    for (const Value& part : parts) {
      places.push_back(Layout::dense({static_cast<std::int64_t>(total)}).sliced(0, start, part.layout.extents.front()));
      start += part.layout.extents.front();
    }
    const Buffer all = kernels_.assemble(parts, places, total);
    return result(rows_of(all, lanes.length + plan.touched.size(), plan.sources).buffer);
  }

  Kernels& kernels_;
  const ir::SizeValues& sizes_;
  std::span<const ir::Step> steps_;
  std::span<const Buffer> operands_;
  std::vector<Value> values_;
  std::size_t current_ = 0;
  ir::Extents extents_;  // Of the current step.
};

}  // namespace tautomer::eval
