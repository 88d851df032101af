#pragma once

// Kernels that read an image between its elements. They throw `Error` for what ONNX leaves undefined.

#include "read/kernel.hpp"

namespace tautomer::onnx {

struct AxisScaling {
  std::size_t axis;
  std::int64_t length;
  double factor;
  /// Of a crop, as shares of the axis.
  double start;
  double end;
};

/// A linear or cubic `resize`, whose filter `widens` where an axis shrinks. A crop has `outside` beyond the input.
ir::Tensor filtered_resize(const ir::Tensor& input, const ir::Operation& resize, std::span<const AxisScaling> scalings,
                           bool widens, double outside);

struct GridSampling {
  std::string mode;
  std::string padding;
  bool aligns_corners;
};

ir::Tensor sample_grid(const ir::Tensor& image, const ir::Tensor& grid, const GridSampling& how);

struct RegionPooling {
  std::int64_t height;
  std::int64_t width;
  std::int64_t samples;
  double scale;
  bool is_half_pixel;
};

ir::Tensor average_regions(const ir::Tensor& images, const ir::Tensor& boxes, const Integers& image_of,
                           const RegionPooling& how);

}  // namespace tautomer::onnx
