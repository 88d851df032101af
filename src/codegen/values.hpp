#pragma once

#include <map>
#include <string>

#include "code.hpp"
#include "storage.hpp"

namespace tautomer::codegen {

/// Some steps of a loop, taken at once. The loop's variable is that of the first.
struct Lanes {
  std::string variable;
  /// From 1 to `LANES`, or just that word.
  std::string count;
};

/// Writes the statements that compute values, each part once, and returns expressions for them. A copy serves an inner
/// scope. The values are in terms of the loops. Without `lanes` all is scalar; with them, values are `f32` or `bool`.
class ValueWriter {
 public:
  ValueWriter(Code& code, const NestPlan& plan) : code_(&code), plan_(&plan) {}

  std::string value(const loop::Value& value, const Lanes* lanes = nullptr);
  /// Computes now what every step of a loop would compute alike.
  void hoist(const loop::Value& value, const std::string& variable);
  void store(const std::string& buffer, const std::vector<loop::Index>& indices, const std::string& text,
             const Lanes* lanes);
  /// `total` with one more term. A sum of products takes fused multiply-adds.
  std::string with_term(ir::Fold fold, const std::string& total, const loop::Value& term, const Lanes* lanes);

 private:
  std::string scalar(const loop::Value& value);
  std::string vector(const loop::Value& value, const Lanes& lanes);
  std::string scalar_expression(const loop::Expression& node);
  /// Empty if it must be computed lane by lane.
  std::string vector_expression(const loop::Value& value, const Lanes& lanes);
  /// A choice or a lookup. With `lanes`, they must all go the same way.
  void branch(const loop::Expression& node, const std::string& result, const Lanes* lanes);
  void lane_by_lane(const loop::Value& value, const std::string& result, const Lanes& lanes);
  template <class Body>
  void for_each_lane(const Lanes& lanes, const Body& body);
  std::string element(const std::string& buffer, const std::vector<loop::Index>& indices) const;

  Code* code_;
  const NestPlan* plan_;
  std::map<const loop::Expression*, std::string> scalars_;
  std::map<const loop::Expression*, std::string> vectors_;
};

/// Combines two results of a fold.
std::string folded(ir::Fold fold, const std::string& left, const std::string& right, ir::ElementType type,
                   bool are_vectors);

}  // namespace tautomer::codegen
