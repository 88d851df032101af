#include "read/interpolation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

struct Tap {
  std::int64_t position;
  double weight;
};
using Taps = std::vector<Tap>;

/// The elements that count towards `place`, under a tent or under Keys' cubic with that coefficient, stretched by
/// `width`.
Taps taps_around(double place, std::optional<double> cubic, double width = 1) {
  if (!(std::abs(place) + width < 1e9)) throw Error("a position is out of range");
  const double reach = (cubic ? 2 : 1) * width;
  Taps taps;
  for (auto at = static_cast<std::int64_t>(std::floor(place - reach)) + 1; static_cast<double>(at) < place + reach;
       ++at) {
    const double t = std::abs(static_cast<double>(at) - place) / width;
    const double a = cubic.value_or(0);
    taps.push_back({at, !cubic   ? 1 - t
                        : t <= 1 ? ((((a + 2) * t) - (a + 3)) * t * t) + 1
                                 : a * ((((t - 5) * t) + 8) * t - 4)});
  }
  return taps;
}

/// The weighted sum over all combinations of the axes' taps, in the block of `extents` that is number `block`.
double blend(const ir::Tensor& image, std::int64_t block, std::span<const std::int64_t> extents,
             std::span<const Taps> axes) {
  if (axes.empty()) return image.real_at(static_cast<std::size_t>(block));
  double total = 0;
  for (const Tap& tap : axes.front()) {
    if (tap.position < 0 || tap.position >= extents.front()) continue;
    total += tap.weight * blend(image, (block * extents.front()) + tap.position, extents.subspan(1), axes.subspan(1));
  }
  return total;
}

double source_of(double at, double from, const AxisScaling& scaling, const std::string& coordinates) {
  const auto to = static_cast<double>(scaling.length);
  const double centred = ((at + 0.5) / scaling.factor) - 0.5;
  if (coordinates == "half_pixel") return centred;
  if (coordinates == "asymmetric") return at / scaling.factor;
  if (coordinates == "pytorch_half_pixel") return to > 1 ? centred : 0;
  if (coordinates == "align_corners") return at * (from - 1) / std::max(to - 1, 1.0);
  if (coordinates == "half_pixel_symmetric") return centred + ((from - (to / scaling.factor)) / 2);
  if (coordinates != "tf_crop_and_resize") throw Error("the coordinates are unknown");
  return (from - 1) * std::lerp(scaling.start, scaling.end, to > 1 ? at / (to - 1) : 0.5);
}

double reflected(double place, double low, double high) {
  const double period = 2 * (high - low);
  const double phase = period > 0 ? std::fmod(std::abs(place - low), period) : 0;
  return low + std::min(phase, period - phase);
}

Taps grid_taps(double normalized, std::int64_t length, const GridSampling& how) {
  const auto last = static_cast<double>(length - 1);
  const double margin = how.aligns_corners ? 0 : 0.5;
  const double place = static_cast<float>(((normalized + 1) / 2 * (last + (2 * margin))) - margin);
  const bool is_cubic = how.mode.ends_with("cubic");
  Taps taps = taps_around(how.mode == "nearest" ? std::nearbyint(place) : place,
                          is_cubic ? std::optional(-0.75) : std::nullopt);
  // Run-times disagree on whether the place or each of its neighbours is brought back into the image.
  const bool is_outside = place < -margin || place > last + margin;
  if (how.padding != "zeros" && is_outside &&
      (is_cubic || (how.mode == "nearest" && place - std::floor(place) == 0.5))) {
    throw Error("the place is outside the image");
  }
  for (Tap& tap : taps) {
    if (how.padding == "reflection")
      tap.position = std::llround(reflected(static_cast<double>(tap.position), -margin, last + margin));
    if (how.padding != "zeros") tap.position = std::clamp<std::int64_t>(tap.position, 0, length - 1);
  }
  return taps;
}

}  // namespace

ir::Tensor filtered_resize(const ir::Tensor& input, const ir::Operation& resize, std::span<const AxisScaling> scalings,
                           bool widens, double outside) {
  if (input.element_count() == 0 || !input.is_finite()) throw Error("there is nothing to interpolate");
  const std::optional<double> cubic =
      resize.text("mode") == "cubic" ? std::optional(resize.real("cubic")) : std::nullopt;
  const bool crops = resize.text("coordinates") == "tf_crop_and_resize";
  ir::Extents extents = input.extents();
  std::vector<double> values = reals_of(input);
  for (const AxisScaling& scaling : scalings) {
    const eval::Lanes lanes = eval::Lanes::along(extents, scaling.axis, scaling.axis + 1);
    const std::int64_t from = std::exchange(extents[scaling.axis], scaling.length);
    const auto length = static_cast<std::size_t>(scaling.length);
    std::vector<double> resized(ir::element_count(extents));
    for (std::size_t at = 0; at < length; ++at) {
      const double place =
          source_of(static_cast<double>(at), static_cast<double>(from), scaling, resize.text("coordinates"));
      Taps taps = taps_around(place, cubic, widens ? std::max(1 / scaling.factor, 1.0) : 1);
      if (resize.flag("exclude_outside"))
        std::erase_if(taps, [&](const Tap& tap) { return tap.position < 0 || tap.position >= from; });
      // A NaN marks what lies beyond a crop, through the other axes too.
      const bool is_beyond = crops && (place < 0 || place > static_cast<double>(from - 1));
      const double total =
          std::accumulate(taps.begin(), taps.end(), 0.0, [](double sum, const Tap& tap) { return sum + tap.weight; });
      for (std::size_t lane = 0; lane < lanes.outer * lanes.inner; ++lane) {
        double sum = is_beyond ? NAN : 0;
        for (const Tap& tap : taps) {
          const auto source = static_cast<std::size_t>(std::clamp<std::int64_t>(tap.position, 0, from - 1));
          sum += tap.weight *
                 values[((((lane / lanes.inner) * lanes.length) + source) * lanes.inner) + (lane % lanes.inner)];
        }
        resized[((((lane / lanes.inner) * length) + at) * lanes.inner) + (lane % lanes.inner)] = sum / total;
      }
    }
    values = std::move(resized);
  }
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, outside);
  return ir::Tensor::of_reals(input.element(), extents, values);
}

ir::Tensor sample_grid(const ir::Tensor& image, const ir::Tensor& grid, const GridSampling& how) {
  if (image.element_count() == 0) throw Error("there is nothing to interpolate");
  const std::span<const std::int64_t> space = std::span(image.extents()).subspan(2);
  ir::Extents extents(grid.extents().begin() + 1, grid.extents().end() - 1);
  const std::size_t points = ir::element_count(extents);
  const auto channels = static_cast<std::size_t>(image.extents()[1]);
  extents.insert(extents.begin(), image.extents().begin(), image.extents().begin() + 2);
  std::vector<double> values(ir::element_count(extents));
  limit_effort(static_cast<double>(values.size()) * std::pow(4, space.size()));
  for (std::size_t point = 0; point * space.size() < grid.element_count(); ++point) {
    std::vector<Taps> axes;
    for (std::size_t axis = 0; axis < space.size(); ++axis) {
      axes.push_back(grid_taps(grid.real_at(((point + 1) * space.size()) - 1 - axis), space[axis], how));
    }
    for (std::size_t plane = point / points * channels, end = plane + channels; plane < end; ++plane) {
      values[(plane * points) + (point % points)] = blend(image, static_cast<std::int64_t>(plane), space, axes);
    }
  }
  return ir::Tensor::of_reals(image.element(), extents, values);
}

ir::Tensor average_regions(const ir::Tensor& images, const ir::Tensor& boxes, const Integers& image_of,
                           const RegionPooling& how) {
  const ir::Extents& from = images.extents();
  const ir::Extents extents{boxes.extents().front(), from[1], how.height, how.width};
  const auto is_image = [&](std::int64_t index) { return index >= 0 && index < from[0]; };
  if (std::ssize(image_of) != extents[0] || !std::ranges::all_of(image_of, is_image) || images.element_count() == 0) {
    throw Error("each box needs an image");
  }
  // The taps of all samples in one bin along one axis, whose bounds are the box's numbers `corner` and `corner + 2`.
  const auto bin_taps = [&](std::size_t corner, std::int64_t bin, std::int64_t bins, std::int64_t length) {
    const double start = (boxes.real_at(corner) * how.scale) - (how.is_half_pixel ? 0.5 : 0);
    const double extent = (boxes.real_at(corner + 2) - boxes.real_at(corner)) * how.scale;
    const double size = (how.is_half_pixel ? extent : std::max(extent, 1.0)) / static_cast<double>(bins);
    const double samples = how.samples > 0 ? static_cast<double>(how.samples) : std::ceil(static_cast<float>(size));
    limit_effort(4 * samples * samples * static_cast<double>(ir::element_count(extents)));
    Taps taps;
    for (int i = 0; i < samples; ++i) {
      const double place = start + (size * (static_cast<double>(bin) + ((i + 0.5) / samples)));
      if (place < -1 || place > static_cast<double>(length)) continue;
      for (const Tap& tap : taps_around(std::clamp(place, 0.0, static_cast<double>(length - 1)), {}))
        taps.push_back({tap.position, tap.weight / samples});
    }
    return taps;
  };
  std::vector<double> values(ir::element_count(extents));
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const std::int64_t plane = i / how.width / how.height;
    const auto box = static_cast<std::size_t>(plane / from[1]);
    const std::array axes{bin_taps((4 * box) + 1, i / how.width % how.height, how.height, from[2]),
                          bin_taps(4 * box, i % how.width, how.width, from[3])};
    values[static_cast<std::size_t>(i)] =
        blend(images, (image_of[box] * from[1]) + (plane % from[1]), std::span(from).subspan(2), axes);
  }
  return ir::Tensor::of_reals(images.element(), extents, values);
}

}  // namespace tautomer::onnx
