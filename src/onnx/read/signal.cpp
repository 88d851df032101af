// Fourier transforms and their windows.
#include <cmath>
#include <complex>
#include <numbers>

#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using ir::Shape;
using ir::Size;
using ir::Tensor;
using Complex = std::complex<double>;

constexpr double full_turn = 2 * std::numbers::pi;

/// The one element of an integer input.
Size size_input(NodeContext& context, std::size_t index) {
  const std::optional<Shape> sizes = context.sizes(index);
  return sizes && sizes->size() == 1 ? sizes->front() : context.unknown_size();
}

ir::ElementType output_element(NodeContext& context) {
  context.set_element(ir::ElementType::other);
  const ir::ElementType element = element_of(context.integer("output_datatype").value_or(1));
  context.set_element(element);
  return element;
}

/// a0 - a1 cos(t) + a2 cos(2t)
auto cosine_window(double a0, double a1, double a2) {
  return [=](NodeContext& context) {
    const ir::ElementType element = output_element(context);
    const Size length = size_input(context, 0);
    const std::int64_t period = length.constant_part() - (context.integer("periodic").value_or(1) != 0 ? 0 : 1);
    context.set_shape({length});
    if (!length.is_constant() || period < 1 || !is_float(element)) return;
    set_kernel(context, Rounding::some, [=](std::span<const Tensor> /*inputs*/) -> Tensors {
      std::vector<double> values;
      for (std::int64_t i = 0; i < length.constant_part(); ++i) {
        const double angle = full_turn * static_cast<double>(i) / static_cast<double>(period);
        values.push_back(a0 - (a1 * std::cos(angle)) + (a2 * std::cos(2 * angle)));
      }
      return {Tensor::of_reals(element, {length.constant_part()}, values)};
    });
  };
}

/// The last axis has the real part, and may have the imaginary one.
std::vector<Complex> complex_numbers(const Tensor& tensor) {
  const auto parts = static_cast<std::size_t>(tensor.extents().back());
  if (parts != 1 && parts != 2) throw Error("the last axis must have one or two elements");
  std::vector<Complex> numbers;
  for (std::size_t i = 0; i < tensor.element_count(); i += parts)
    numbers.emplace_back(tensor.real_at(i), parts == 2 ? tensor.real_at(i + 1) : 0);
  return numbers;
}

Tensor complex_tensor(ir::ElementType element, const Shape& shape, const std::vector<Complex>& numbers) {
  std::vector<double> parts;
  for (const Complex& number : numbers) parts.insert(parts.end(), {number.real(), number.imag()});
  return Tensor::of_reals(element, ir::evaluate(shape, {}), parts);
}

/// One frequency of the transform of `period` samples, of which those from `count` on are 0.
template <class Sample>
Complex fourier_sum(const Sample& sample, std::size_t count, std::size_t period, std::size_t frequency,
                    bool is_inverse) {
  Complex total;
  for (std::size_t i = 0; i < count; ++i) {
    const double angle = full_turn * static_cast<double>(i * frequency % period) / static_cast<double>(period);
    total += sample(i) * std::polar(1.0, is_inverse ? angle : -angle);
  }
  return is_inverse ? total / static_cast<double>(period) : total;
}

/// Of a fast transform, for each element of the result.
Size fourier_flops(const Size& period) {
  constexpr std::int64_t typical_stages = 10;
  return period.is_constant() ? 3 * std::ilogb(static_cast<double>(std::max<std::int64_t>(period.constant_part(), 2)))
                              : 3 * typical_stages;
}

void dft(NodeContext& context) {
  Shape shape = context.shape(0);
  const bool is_inverse = context.integer("inverse").value_or(0) != 0;
  const bool is_one_sided = context.integer("onesided").value_or(0) != 0;
  const Size given_axis = context.opset() < 20 ? context.integer("axis").value_or(1)
                          : context.has(2)     ? size_input(context, 2)
                                               : -2;
  if (!given_axis.is_constant() || (is_inverse && is_one_sided)) return;
  const std::size_t axis = axis_of(context, given_axis.constant_part(), shape.size());
  const Size period = context.has(1) ? size_input(context, 1) : shape[axis];
  shape[axis] = is_one_sided ? ir::floor_div(period, 2) + 1 : period;
  shape.back() = 2;
  context.set_shape(shape);
  context.count_flops(fourier_flops(period));
  if (!ir::constant_extents(shape) || period.constant_part() < 1 || axis + 1 == shape.size()) return;
  set_kernel(context, Rounding::some, [=](std::span<const Tensor> inputs) -> Tensors {
    const std::vector<Complex> samples = complex_numbers(inputs[0]);
    const eval::Lanes lanes =
        eval::Lanes::along({inputs[0].extents().begin(), inputs[0].extents().end() - 1}, axis, axis + 1);
    const auto points = static_cast<std::size_t>(period.constant_part());
    const auto bins = static_cast<std::size_t>(shape[axis].constant_part());
    limit_effort(16 * static_cast<double>(samples.size()) * static_cast<double>(bins));
    std::vector<Complex> spectrum(lanes.outer * bins * lanes.inner);
    for (std::size_t i = 0; i < spectrum.size(); ++i) {
      const std::size_t first = (i / lanes.inner / bins * lanes.length * lanes.inner) + (i % lanes.inner);
      const auto sample = [&](std::size_t at) { return samples[first + (at * lanes.inner)]; };
      spectrum[i] = fourier_sum(sample, std::min(points, lanes.length), points, i / lanes.inner % bins, is_inverse);
    }
    return {complex_tensor(inputs[0].element(), shape, spectrum)};
  });
}

void stft(NodeContext& context) {
  const Shape signal = context.shape(0);
  const bool has_window = context.has(2);
  if (signal.size() < 2 || signal.size() > 3 || (has_window && context.shape(2).size() != 1)) return;
  const Size step = size_input(context, 1);
  const Size width = has_window ? context.shape(2).front() : size_input(context, 3);
  const bool is_one_sided = context.integer("onesided").value_or(1) != 0;
  if (step == 0) return;
  // Run-times round differently where the signal is shorter than a frame.
  const bool has_frame = ir::provably_at_most(width, signal[1], context.ranges());
  const Size frames = has_frame ? ir::floor_div(signal[1] - width, step) + 1 : context.unknown_size();
  const Shape shape{signal[0], frames, is_one_sided ? ir::floor_div(width, 2) + 1 : width, 2};
  context.set_shape(shape);
  context.facts().flops = fourier_flops(width) * signal[0] * ir::floor_div(signal[1], step) * shape[2] * 2;
  if (!ir::constant_extents(shape) || signal.size() != 3 || width.constant_part() < 1 || step.constant_part() < 1)
    return;
  set_kernel(context, Rounding::some, [=](std::span<const Tensor> inputs) -> Tensors {
    const std::vector<Complex> samples = complex_numbers(inputs[0]);
    const auto count = [](const Size& size) { return static_cast<std::size_t>(size.constant_part()); };
    std::vector<Complex> spectrum(count(ir::product(shape)) / 2);
    limit_effort(16 * static_cast<double>(spectrum.size()) * static_cast<double>(count(width)));
    for (std::size_t i = 0; i < spectrum.size(); ++i) {
      const std::size_t frame = i / count(shape[2]);
      const std::size_t first = (frame / count(frames) * count(signal[1])) + (frame % count(frames) * count(step));
      const auto sample = [&](std::size_t at) {
        return samples[first + at] * (has_window ? inputs[2].real_at(at) : 1);
      };
      spectrum[i] = fourier_sum(sample, count(width), count(width), i % count(shape[2]), false);
    }
    return {complex_tensor(inputs[0].element(), shape, spectrum)};
  });
}

/// Triangles between bins that lie evenly on the mel scale. The inputs count the triangles, the samples of a transform
/// and those of a second, and give the lowest and the highest frequency.
Tensor mel_triangles(std::span<const Tensor> inputs, ir::ElementType element, const ir::Extents& extents) {
  const auto mel = [&](std::size_t index) { return std::log10(1 + (inputs[index].real_at(0) / 700)); };
  const auto bin = [&](std::int64_t point) {
    const double hertz =
        700 *
        (std::pow(10, std::lerp(mel(3), mel(4), static_cast<double>(point) / static_cast<double>(extents[1] + 2))) - 1);
    const double place = (inputs[1].real_at(0) + 1) * hertz / inputs[2].real_at(0);
    const bool hangs_on_rounding = place > 0.5 && std::abs(place - std::round(place)) < 1e-6 * place;
    if (!(place >= 0 && place < static_cast<double>(extents[0])) || hangs_on_rounding)
      throw Error("a frequency has no certain bin");
    return static_cast<std::int64_t>(place);
  };
  std::vector<double> weights(ir::element_count(extents));
  for (std::int64_t column = 0; column < extents[1]; ++column) {
    const std::int64_t peak = bin(column + 1);
    for (std::int64_t row = bin(column); row <= std::max(peak, bin(column + 2) - 1); ++row) {
      const std::int64_t foot = bin(row < peak ? column : column + 2);
      weights[static_cast<std::size_t>((row * extents[1]) + column)] =
          row == peak ? 1 : static_cast<double>(row - foot) / static_cast<double>(peak - foot);
    }
  }
  return Tensor::of_reals(element, extents, weights);
}

void mel_weights(NodeContext& context) {
  const ir::ElementType element = output_element(context);
  const Shape shape{ir::floor_div(size_input(context, 1), 2) + 1, size_input(context, 0)};
  context.set_shape(shape);
  const std::optional<ir::Extents> extents = ir::constant_extents(shape);
  for (std::size_t input = 0; input < 5; ++input) {
    if (ir::product(context.shape(input)) != 1 || !extents || !is_float(element)) return;
  }
  set_kernel(context, Rounding::some,
             [=](std::span<const Tensor> inputs) -> Tensors { return {mel_triangles(inputs, element, *extents)}; });
}

}  // namespace

std::vector<Reader> signal_readers() {
  return {
      {"HannWindow", cosine_window(0.5, 0.5, 0)},
      {"HammingWindow", cosine_window(25.0 / 46, 21.0 / 46, 0)},
      {"BlackmanWindow", cosine_window(0.42, 0.5, 0.08)},
      {"DFT", dft},
      {"STFT", stft},
      {"MelWeightMatrix", mel_weights},
  };
}

}  // namespace tautomer::onnx
