#pragma once

#include <algorithm>
#include <map>

#include "write/draft.hpp"

namespace tautomer::onnx {

/// Computes symbolic sizes at run time, from the shapes of values that are there already. Each is measured once.
class SizeWires {
 public:
  SizeWires(Draft& draft, const Origin& origin, const ir::Ranges& ranges)
      : draft_(draft), origin_(origin), ranges_(ranges) {}

  /// Notes where the sizes of `shape` can be measured, unless an earlier wire has them.
  void offer(WireId wire, const ir::Shape& shape);
  bool is_offered(const std::string& name) const { return places_.contains(ir::Size::named(name)); }

  /// These give type `i64`, and throw an `Error` without a place if a name cannot be measured.
  WireId vector(std::vector<ir::Size> sizes);
  WireId scalar(const ir::Size& size) { return element(size, Rank::scalar); }

 private:
  enum class Rank : std::uint8_t { scalar, vector };
  struct MeasuredAxis {
    /// Into `measured_`.
    std::size_t tensor;
    std::int64_t axis;
  };
  struct Measured {
    WireId wire;
    ir::Shape shape;
  };

  /// A size of a subgraph in those of the scopes around it, unless it can be measured as it is.
  ir::Size nearest(const ir::Size& size) const;
  /// Nodes with the same inputs are added once.
  WireId node(const char* op, std::vector<WireId> inputs, std::vector<DraftAttribute> attributes = {});
  WireId measure(WireId tensor, const Integers& axes);
  /// Takes as many of the first `sizes` as one node can measure, and returns its result.
  WireId take_run(std::span<const ir::Size>& sizes);

  WireId element(const ir::Size& size, Rank rank);
  WireId compute(const ir::Size& size, Rank rank);
  WireId polynomial(const ir::Size& size, Rank rank);
  WireId function(const ir::Symbol& symbol, Rank rank);
  WireId solve_for(const ir::Symbol& name, Rank rank);

  Draft& draft_;
  const Origin& origin_;
  const ir::Ranges& ranges_;
  std::vector<Measured> measured_;
  std::map<ir::Size, MeasuredAxis, ir::SizeOrder> places_;
  std::map<Rank, std::map<ir::Size, WireId, ir::SizeOrder>> elements_;
  struct ShapeOrder {
    bool operator()(const ir::Shape& a, const ir::Shape& b) const {
      return std::ranges::lexicographical_compare(a, b, ir::SizeOrder());
    }
  };
  std::map<ir::Shape, WireId, ShapeOrder> vectors_;
  std::map<std::tuple<std::string_view, std::vector<WireId>, Integers>, WireId> nodes_;
};

}  // namespace tautomer::onnx
