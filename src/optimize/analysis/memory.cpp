#include "analysis/memory.hpp"

#include <algorithm>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::optimize {
namespace {

constexpr double largest_growth = 16;

double largest_inside(const ir::primitive::Contract& einsum, const SizePoint& point) {
  double largest = 0;
  for (const ir::PartialProduct& product : ir::left_to_right(einsum.inputs, einsum.result)) {
    double elements = 1;
    for (const std::size_t label : product.kept) elements *= point(einsum.sizes[label]);
    largest = std::max(largest, elements);
  }
  return largest;
}

}  // namespace

MemoryLimit::MemoryLimit(const ir::Graph& graph, std::span<const SizePoint> points)
    : points_(points.begin(), points.end()), bounds_(points.size(), largest_growth) {
  const auto include = [&](const auto& elements_at) {
    for (std::size_t i = 0; i < points.size(); ++i)
      bounds_[i] = std::max(bounds_[i], largest_growth * elements_at(points[i]));
  };
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    const ir::Value& value = graph[ir::ValueId(index)];
    include([&](const SizePoint& point) { return point.elements(value.type.shape); });
    if (!value.producer.valid() || !graph[value.producer].operation.is("einsum")) continue;
    const ir::Definition definition = graph.application(value.producer).definition;
    include([&](const SizePoint& point) {
      return largest_inside(std::get<ir::primitive::Contract>(definition.steps().back().primitive), point);
    });
  }
}

double MemoryLimit::most_elements(std::size_t point) const { return std::max(bounds_[point], always_allowed); }

bool MemoryLimit::allows(const ir::Shape& shape) const {
  return std::ranges::all_of(points_, [&](const SizePoint& point) { return allows(shape, point); });
}

bool MemoryLimit::allows(const ir::Shape& shape, const SizePoint& point) const {
  return point.elements(shape) <= std::max(std::ranges::max(bounds_), always_allowed);
}

bool MemoryLimit::is_worth_exploring(const ir::Shape& shape) const {
  for (std::size_t i = 0; i < points_.size(); ++i) {
    if (points_[i].elements(shape) <= bounds_[i]) return true;
  }
  return false;
}

}  // namespace tautomer::optimize
