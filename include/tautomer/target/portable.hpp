#pragma once

#include <cstdint>
#include <optional>

#include "tautomer/target/onnx_support.hpp"
#include "tautomer/target/target.hpp"

namespace tautomer::target {

/// The default target. It counts FLOPs and `op_cost` for each node, and keeps the patterns that run-times commonly
/// fuse.
class Portable final : public Target {
 public:
  /// With a `format`, new nodes are standard operators that ONNX Runtime runs correctly. Without, any will do.
  explicit Portable(std::int64_t op_cost, std::optional<OnnxFormat> format = std::nullopt)
      : op_cost_(op_cost), format_(std::move(format)) {}

  Rates rates(const ir::Operation& operation) const override;
  std::int64_t size_nodes(const NewNode& node) const override;
  bool can_write(const NewNode& node) const override;
  std::vector<FusedGroup> fused_groups(const Dataflow& dataflow) const override;

 private:
  std::int64_t op_cost_;
  std::optional<OnnxFormat> format_;
};

}  // namespace tautomer::target
