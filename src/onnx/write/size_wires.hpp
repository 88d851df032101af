#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "write/draft.hpp"

namespace tautomer::onnx {

/// Computes symbolic sizes at run time, from the shapes of values that are there already.
class SizeWires {
 public:
  SizeWires(Draft& draft, std::int64_t opset, const ir::Ranges& ranges)
      : draft_(draft), opset_(opset), ranges_(ranges) {}

  /// Notes where the sizes of `shape` can be measured, unless an earlier wire has them.
  void offer(WireId wire, const ir::Shape& shape);
  bool is_offered(const std::string& name) const { return places_.contains(ir::Size::named(name)); }
  /// A vector of type `i64`. Throws an `Error` without a place if a name in it cannot be measured.
  WireId vector(const std::vector<ir::Size>& sizes);

 private:
  struct MeasuredAxis {
    WireId wire;
    std::int64_t axis;
  };

  /// These give a vector of one element.
  WireId element(const ir::Size& size);
  WireId compute(const ir::Size& size);
  WireId polynomial(const ir::Size& size);
  WireId function(const ir::Symbol& symbol);
  WireId solve_for(const ir::Symbol& name);

  Draft& draft_;
  std::int64_t opset_;
  const ir::Ranges& ranges_;
  std::map<ir::Size, MeasuredAxis, ir::SizeOrder> places_;
  std::map<WireId, WireId> shapes_;
  std::map<ir::Size, WireId, ir::SizeOrder> elements_;
  std::map<std::vector<WireId>, WireId> vectors_;
};

}  // namespace tautomer::onnx
