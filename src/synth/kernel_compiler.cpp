#include <algorithm>
#include <numeric>

#include "kernel.hpp"
#include "tautomer/eval/scalar_kernels.hpp"
#include "tautomer/ir/index_map.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::synth {
namespace {

using ir::Function;
using Address = Kernel::Address;
using Strides = std::vector<std::int64_t>;

/// The result of a step: where each of its elements lies.
struct View {
  ir::Extents extents;
  std::vector<Address> elements;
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
std::vector<Address> walk(const View& view, const ir::Extents& extents, const Strides& strides, std::int64_t start) {
  std::vector<Address> visited(static_cast<std::size_t>(count_of(extents)));
  ir::Extents index(extents.size());
  for (Address& element : visited) {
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

[[noreturn]] void refuse_step() {
  throw Error("synthesis does not round, cast or compute indices, and this operator does");
}

}  // namespace

/// Each `unroll` gives the elements of the current step, or none if it is undefined.
class KernelCompiler {
 public:
  explicit KernelCompiler(const ir::SizeValues& sizes) : sizes_(sizes) {}

  std::optional<Kernel> compile(const ir::Definition& definition) {
    for (const ir::Step& step : definition.steps()) {
      step_ = &step;
      indices_ = ir::index_map(definition.steps(), step);
      extents_ = ir::evaluate(step.type.shape, sizes_);
      std::int64_t count = 1;
      for (const std::int64_t extent : extents_) {
        if (extent < 1 || extent > std::int64_t{max_elements} / count) return std::nullopt;
        count *= extent;
      }
      Elements elements = std::visit([&](const auto& primitive) { return unroll(primitive); }, step.primitive);
      if (elements.empty()) return std::nullopt;
      views_.push_back({extents_, std::move(elements)});
    }
    kernel_.result_ = std::move(views_.back().elements);
    kernel_.instructions_.shrink_to_fit();
    return std::move(kernel_);
  }

 private:
  using Elements = std::vector<Address>;

  const View& input(std::size_t index) const { return views_[step_->inputs[index].index()]; }
  std::size_t count() const { return static_cast<std::size_t>(count_of(extents_)); }

  /// The elements of `view` that input `index` is read at, in the order of the step's loops. None if they leave it.
  Elements read(std::size_t index, const View& view) const {
    ir::Extents loops = extents_;
    for (const ir::Size& length : indices_.folded) loops.push_back(ir::evaluate(length, sizes_));
    const Strides own = strides_of(view.extents);
    Strides strides(loops.size());
    std::int64_t start = 0;
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      const ir::AffineIndex& position = indices_.inputs[index].indices[axis];
      const std::int64_t first = ir::evaluate(position.offset, sizes_);
      std::int64_t last = first;
      for (const auto& [loop, step] : position.terms) {
        const std::int64_t stride = ir::evaluate(step, sizes_);
        strides[loop] += stride * own[axis];
        last += stride * (loops[loop] - 1);
      }
      if (first < 0 || last >= view.extents[axis]) return {};
      start += first * own[axis];
    }
    return walk(view, loops, strides, start);
  }
  Elements read(std::size_t index) const { return read(index, input(index)); }

  Address constant(const Sample& sample) {
    kernel_.constants_.push_back(sample);
    return {Address::constants, static_cast<std::uint32_t>(kernel_.constants_.size() - 1)};
  }

  Address emit(Function function, Address left, Address right, std::uint32_t target) {
    kernel_.instructions_.push_back({function, target, left, right});
    kernel_.compares_ |= function == Function::maximum || function == Function::minimum || function == Function::abs ||
                         function == Function::less;
    if (is_approximated(function) || function == Function::div) kernel_.precision_ = Precision::approximate;
    return {Address::scratch, target};
  }

  std::uint32_t new_target() { return kernel_.scratch_size_++; }

  Elements unroll(const ir::primitive::Operand& /*operand*/) {
    Elements elements;
    for (std::uint32_t offset = 0; offset < count(); ++offset) {
      elements.push_back({static_cast<std::uint32_t>(views_.size()), offset});
    }
    return elements;
  }

  Elements unroll(const ir::primitive::Number& number) { return {constant(constant_sample(number.value))}; }

  Elements unroll(const ir::primitive::Sizes& sizes) {
    Elements elements;
    for (const ir::Size& size : sizes.values) {
      elements.push_back(constant(constant_sample(static_cast<double>(ir::evaluate(size, sizes_)))));
    }
    return elements;
  }

  Elements unroll(const ir::primitive::Map& map) {
    Function function = map.function;
    if (is_rounding(function) || is_integer(step_->type.element)) refuse_step();
    if (function == Function::select) return blend(read(0), read(1), read(2));
    View right = input(step_->inputs.size() - 1);
    // A modular inverse costs sixty products, so a constant's is taken once.
    if (function == Function::div && right.elements.size() == 1 && right.elements[0].buffer == Address::constants) {
      function = Function::mul;
      right.elements[0] =
          constant(apply(Function::div, constant_sample(1), kernel_.constants_[right.elements[0].offset]));
    }
    Elements elements = read(0);
    const Elements others = read(step_->inputs.size() - 1, right);
    for (std::size_t index = 0; index < elements.size(); ++index) {
      elements[index] = emit(function, elements[index], others[index], new_target());
    }
    return elements;
  }

  /// `b + weight * (a - b)`, which chooses where the weight is 1 or 0.
  Elements blend(const Elements& weights, const Elements& a, Elements b) {
    for (std::size_t index = 0; index < b.size(); ++index) {
      const std::uint32_t target = new_target();
      const Address change =
          emit(Function::mul, emit(Function::sub, a[index], b[index], target), weights[index], target);
      b[index] = emit(Function::add, b[index], change, target);
    }
    return b;
  }

  /// Each index is 0 or -1.
  Elements unroll(const ir::primitive::Gather& gather) {
    Elements is_last = read(1);
    for (Address& index : is_last) index = emit(Function::neg, index, index, new_target());
    const Elements first = read(0);
    indices_.inputs[0].indices[gather.axis].offset = input(0).extents[gather.axis] - 1;
    return blend(is_last, read(0), first);
  }

  Elements unroll(const ir::primitive::Reduce& reduce) { return fold(eval::function_of(reduce.fold), {read(0)}); }

  Elements unroll(const ir::primitive::Contract& /*contract*/) {
    std::vector<Elements> factors;
    for (std::size_t index = 0; index < step_->inputs.size(); ++index) factors.push_back(read(index));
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
        Address product = factors[0][position];
        for (std::size_t factor = 1; factor < factors.size(); ++factor) {
          product = emit(Function::mul, product, factors[factor][position], term == 0 ? total : temporary);
        }
        elements[index] = term == 0 ? product : emit(function, elements[index], product, total);
      }
    }
    return elements;
  }

  /// `Permute`, `Broadcast`, `Slice` and `Windows`.
  template <class Movement>
  Elements unroll(const Movement& /*movement*/) {
    return read(0);
  }

  Elements unroll(const ir::primitive::Reshape& /*reshape*/) { return input(0).elements; }

  Elements unroll(const ir::primitive::Concat& concat) {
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

  Elements unroll(const ir::primitive::Cast& /*cast*/) { refuse_step(); }
  Elements unroll(const ir::primitive::Positions& /*positions*/) { refuse_step(); }
  Elements unroll(const ir::primitive::Scatter& /*scatter*/) { refuse_step(); }

  const ir::SizeValues& sizes_;
  const ir::Step* step_ = nullptr;
  ir::Extents extents_;
  ir::IndexMap indices_;
  std::vector<View> views_;
  Kernel kernel_;
};

std::optional<Kernel> Kernel::compile(const ir::Definition& definition, const ir::SizeValues& sizes) {
  return KernelCompiler(sizes).compile(definition);
}

}  // namespace tautomer::synth
