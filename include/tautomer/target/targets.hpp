#pragma once

#include <cstdint>
#include <optional>

#include "tautomer/target/onnx_support.hpp"
#include "tautomer/target/profile.hpp"
#include "tautomer/target/target.hpp"

namespace tautomer::target {

/// The default target. It counts FLOPs and `op_cost` for each node, refuses what its profile finds slower, and keeps
/// the patterns that run-times commonly fuse.
class Portable : public Target {
 public:
  /// With a `format`, new nodes are standard operators that ONNX Runtime runs correctly. Without, any will do.
  /// `profile` must outlive it.
  explicit Portable(std::int64_t op_cost, std::optional<OnnxFormat> format = std::nullopt,
                    const Profile& profile = Profile::shipped())
      : op_cost_(op_cost), format_(std::move(format)), profile_(profile) {}

  Rates rates(const ir::Operation& operation) const override;
  std::int64_t size_nodes(const NewNode& node) const override;
  Expansions expanded_operands(const NewNode& node) const override;
  bool can_write(const NewNode& node) const override;
  Fusing fusing(const ir::Operation& fused) const override;
  bool leaves_attention_to_tools() const override;
  bool merges_pads_into_pools() const override { return format_.has_value(); }
  bool has_one_pass_layer_norm() const override { return format_.has_value(); }
  const Profile* profile() const override { return &profile_; }

 protected:
  Support support(const NewNode& node) const;

 private:
  std::int64_t op_cost_;
  std::optional<OnnxFormat> format_;
  const Profile& profile_;
};

/// ONNX Runtime's CPU provider. It chooses by estimated time, and may write `com.microsoft` operators.
class OnnxRuntime final : public Portable {
 public:
  using Portable::Portable;

  bool can_write(const NewNode& node) const override;
  bool chooses_by_time() const override { return true; }
};

}  // namespace tautomer::target
