#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tautomer/ir/operator.hpp"
#include "tautomer/support/union_find.hpp"

namespace tautomer::onnx {

/// What nodes enforce of sizes. A run-time does not hold two input axes of one name to be equal, so each starts as an
/// instance of its own. A fact about a value comes from its users, so it takes effect in the next pass over the model.
class SizeFacts {
 public:
  /// Starts a pass, and returns whether the last one found anything new.
  bool start_pass();

  /// The size of the next input axis that is called `name`.
  ir::Size input_size(const std::string& name);
  /// For sizes that a node needs to be equal. Returns whether they differ at most in instances, and notes that if so.
  bool equate(const ir::Size& a, const ir::Size& b);
  /// For an operation that does not fit its operands: notes the fewest instances that must be equal for it to fit.
  void equate_to_fit(const ir::Operation& operation, std::span<const ir::Type> operands);

  /// Notes that a node runs only if this axis of the value `name` has this length.
  void pin(const std::string& name, std::size_t axis, std::int64_t length);
  /// Null if there is no such fact.
  const std::int64_t* pinned(std::string_view name, std::size_t axis) const;

 private:
  /// Some instances of each of some names.
  using Instances = std::map<std::string, std::vector<std::uint32_t>>;

  static void collect(const ir::Size& size, Instances& instances);
  static bool fits_if_equal(const ir::Operation& operation, std::span<const ir::Type> operands, const Instances& equal);
  void unite(const Instances& instances);

  struct Name {
    UnionFind<std::uint32_t> equal;
    /// In this pass.
    std::uint32_t uses = 0;
  };

  std::map<std::string, Name> names_;
  std::map<std::pair<std::string, std::size_t>, std::int64_t> pins_;
  bool has_instances_ = false;
  bool has_news_ = false;
};

}  // namespace tautomer::onnx
