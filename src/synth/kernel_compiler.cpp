#include <algorithm>
#include <numeric>

#include "kernel.hpp"
#include "tautomer/eval/scalar_kernels.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::synth {
namespace {

using ir::Function;
using Source = Kernel::Source;
using Strides = std::vector<std::int64_t>;

/// The result of a step: where each of its elements lies.
struct View {
  ir::Extents extents;
  std::vector<Source> elements;
};

std::int64_t count_of(std::span<const std::int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

/// Row-major, with 0 for an axis of size 1 so that it broadcasts.
Strides strides_of(const ir::Extents& extents) {
  Strides strides(extents.size());
  std::int64_t stride = 1;
  for (std::size_t axis = extents.size(); axis-- > 0; stride *= extents[axis]) {
    strides[axis] = extents[axis] == 1 ? 0 : stride;
  }
  return strides;
}

/// The elements of `view` that a row-major walk over `extents` visits, from `start` and with these strides.
std::vector<Source> walk(const View& view, const ir::Extents& extents, const Strides& strides, std::int64_t start = 0) {
  std::vector<Source> visited(static_cast<std::size_t>(count_of(extents)));
  ir::Extents index(extents.size());
  for (Source& element : visited) {
    element = view.elements[static_cast<std::size_t>(start)];
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      start += strides[axis];
      if (++index[axis] < extents[axis]) break;
      start -= strides[axis] * extents[axis];
      index[axis] = 0;
    }
  }
  return visited;
}

std::vector<Source> broadcast(const View& view, const ir::Extents& extents) {
  Strides strides = strides_of(view.extents);
  strides.insert(strides.begin(), extents.size() - strides.size(), 0);
  return walk(view, extents, strides);
}

/// Walks `view`, whose axes carry `labels`, over the labels in `order`.
std::vector<Source> walk_labels(const View& view, const ir::Labels& labels, const ir::Labels& order,
                                const ir::Extents& label_extents) {
  const Strides own = strides_of(view.extents);
  ir::Extents extents;
  Strides strides;
  for (const std::size_t label : order) {
    extents.push_back(label_extents[label]);
    strides.push_back(0);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) strides.back() += labels[axis] == label ? own[axis] : 0;
  }
  return walk(view, extents, strides);
}

ir::Labels first_labels(std::size_t count) {
  ir::Labels labels(count);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

/// The labels below `count` that are not in `listed`.
ir::Labels other_labels(std::size_t count, const ir::Labels& listed) {
  ir::Labels others = first_labels(count);
  std::erase_if(others, [&](std::size_t label) { return std::ranges::count(listed, label) != 0; });
  return others;
}

ir::Labels joined(ir::Labels front, const ir::Labels& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

[[noreturn]] void refuse_step() {
  throw Error("synthesis evaluates real numbers only, and this operator uses conditions, casts or indices");
}

}  // namespace

/// Each `lower` gives the elements of the current step, or none if it is undefined.
class KernelCompiler {
 public:
  explicit KernelCompiler(const ir::SizeValues& sizes) : sizes_(sizes) {}

  std::optional<Kernel> compile(const ir::Definition& definition) {
    for (const ir::Step& step : definition.steps()) {
      step_ = &step;
      extents_ = ir::evaluate(step.type.shape, sizes_);
      std::int64_t count = 1;
      for (const std::int64_t extent : extents_) {
        if (extent < 1 || extent > std::int64_t{max_elements} / count) return std::nullopt;
        count *= extent;
      }
      Elements elements = std::visit([&](const auto& primitive) { return lower(primitive); }, step.primitive);
      if (elements.empty()) return std::nullopt;
      views_.push_back({extents_, std::move(elements)});
    }
    kernel_.result_ = std::move(views_.back().elements);
    kernel_.instructions_.shrink_to_fit();
    return std::move(kernel_);
  }

 private:
  using Elements = std::vector<Source>;

  const View& input(std::size_t index) const { return views_[step_->inputs[index].index()]; }
  std::size_t count() const { return static_cast<std::size_t>(count_of(extents_)); }

  Source constant(const Sample& sample) {
    kernel_.constants_.push_back(sample);
    return {Source::constants, static_cast<std::uint32_t>(kernel_.constants_.size() - 1)};
  }

  Source emit(Function function, Source left, Source right, std::uint32_t target) {
    kernel_.instructions_.push_back({function, target, left, right});
    kernel_.compares_ |= function == Function::maximum || function == Function::minimum || function == Function::abs;
    return {Source::scratch, target};
  }

  std::uint32_t new_target() { return kernel_.scratch_size_++; }

  Elements lower(const ir::primitive::Operand& /*operand*/) const {
    Elements elements;
    for (std::uint32_t offset = 0; offset < count(); ++offset) {
      elements.push_back({views_.empty() ? Source::first : Source::second, offset});
    }
    return elements;
  }

  Elements lower(const ir::primitive::Number& number) { return {constant(constant_sample(number.value))}; }

  Elements lower(const ir::primitive::Sizes& sizes) {
    Elements elements;
    for (const ir::Size& size : sizes.values) {
      elements.push_back(constant(constant_sample(static_cast<double>(ir::evaluate(size, sizes_)))));
    }
    return elements;
  }

  Elements lower(const ir::primitive::Map& map) {
    Function function = map.function;
    if (function == Function::equal || function == Function::less || function == Function::select) refuse_step();
    View right = input(step_->inputs.size() - 1);
    // A modular inverse costs sixty products, so a constant's is taken once.
    if (function == Function::div && right.elements.size() == 1 && right.elements[0].buffer == Source::constants) {
      function = Function::mul;
      right.elements[0] =
          constant(apply(Function::div, constant_sample(1), kernel_.constants_[right.elements[0].offset]));
    }
    Elements elements = broadcast(input(0), extents_);
    const Elements others = broadcast(right, extents_);
    for (std::size_t index = 0; index < elements.size(); ++index) {
      elements[index] = emit(function, elements[index], others[index], new_target());
    }
    return elements;
  }

  Elements lower(const ir::primitive::Reduce& reduce) {
    const std::size_t rank = input(0).extents.size();
    const ir::Labels order = joined(other_labels(rank, reduce.axes), reduce.axes);
    return fold(eval::function_of(reduce.fold), {walk_labels(input(0), first_labels(rank), order, input(0).extents)});
  }

  Elements lower(const ir::primitive::Contract& contract) {
    const ir::Extents label_extents = ir::evaluate(contract.sizes, sizes_);
    const ir::Labels order = joined(contract.result, other_labels(label_extents.size(), contract.result));
    std::vector<Elements> factors;
    for (std::size_t index = 0; index < contract.inputs.size(); ++index) {
      factors.push_back(walk_labels(input(index), contract.inputs[index], order, label_extents));
    }
    return fold(Function::add, factors);
  }

  /// Multiplies `factors` element by element, and folds each run of products into one element of the result.
  Elements fold(Function function, const std::vector<Elements>& factors) {
    const std::size_t run = factors[0].size() / count();
    const std::uint32_t temporary = new_target();
    Elements elements(count());
    for (std::size_t index = 0; index < elements.size(); ++index) {
      const std::uint32_t total = new_target();
      for (std::size_t term = 0; term < run; ++term) {
        const std::size_t position = index * run + term;
        Source product = factors[0][position];
        for (std::size_t factor = 1; factor < factors.size(); ++factor) {
          product = emit(Function::mul, product, factors[factor][position], term == 0 ? total : temporary);
        }
        elements[index] = term == 0 ? product : emit(function, elements[index], product, total);
      }
    }
    return elements;
  }

  Elements lower(const ir::primitive::Permute& permute) const {
    return walk_labels(input(0), first_labels(extents_.size()), permute.order, input(0).extents);
  }

  Elements lower(const ir::primitive::Reshape& /*reshape*/) const { return input(0).elements; }
  Elements lower(const ir::primitive::Broadcast& /*broadcast*/) const { return broadcast(input(0), extents_); }

  Elements lower(const ir::primitive::Slice& slice) const {
    const std::int64_t start = ir::evaluate(slice.start, sizes_);
    if (start < 0 || start + extents_[slice.axis] > input(0).extents[slice.axis]) return {};
    const Strides strides = strides_of(input(0).extents);
    return walk(input(0), extents_, strides, start * strides[slice.axis]);
  }

  Elements lower(const ir::primitive::Concat& concat) const {
    const std::int64_t rows = count_of(std::span(extents_).first(concat.axis));
    Elements elements;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t index = 0; index < step_->inputs.size(); ++index) {
        const Elements& part = input(index).elements;
        const std::int64_t width = std::ssize(part) / rows;
        elements.insert(elements.end(), part.begin() + row * width, part.begin() + (row + 1) * width);
      }
    }
    return elements;
  }

  Elements lower(const ir::primitive::Windows& windows) const {
    Strides strides = strides_of(input(0).extents);
    strides.push_back(strides[windows.axis] * windows.dilation);
    strides[windows.axis] *= windows.stride;
    return walk(input(0), extents_, strides);
  }

  static Elements lower(const ir::primitive::Cast& /*cast*/) { refuse_step(); }
  static Elements lower(const ir::primitive::Gather& /*gather*/) { refuse_step(); }

  const ir::SizeValues& sizes_;
  const ir::Step* step_ = nullptr;
  ir::Extents extents_;
  std::vector<View> views_;
  Kernel kernel_;
};

std::optional<Kernel> Kernel::compile(const ir::Definition& definition, const ir::SizeValues& sizes) {
  return KernelCompiler(sizes).compile(definition);
}

}  // namespace tautomer::synth
