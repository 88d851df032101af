#pragma once

#include <map>
#include <string>

#include "origin.hpp"
#include "read/context.hpp"

namespace tautomer::onnx {

/// Thrown once shapes that were taken from the model's declarations prove unreliable. The import starts over.
struct StaleDeclarations {};

/// Completes inferred types from those that the model declares. Tools that edit a model often leave these stale, so
/// one contradiction discredits all of their shapes.
class DeclaredTypes {
 public:
  DeclaredTypes(ImportState& state, Origin& origin) : state_(state), origin_(origin) {}

  void add(const pb::GraphProto& graph);
  /// Says what a size name of an input stands for.
  void set_size(const std::string& name, const ir::Size& size);
  /// Whether an input or an earlier node has this size.
  bool is_measurable(const ir::Size& size) const;

  /// Compares `type` with the declaration of `name`. If `can_change`, fills in what it leaves open.
  void reconcile(std::string_view name, ir::Type& type, bool can_change);
  /// Throws `StaleDeclarations` if any shape was taken from a declaration.
  void discredit();

 private:
  bool is_from_inputs(const ir::Size& size) const;
  void reconcile_size(ir::Size& size, const ir::Size& declared, bool can_change);

  ImportState& state_;
  Origin& origin_;
  /// What each declared name stands for.
  std::map<std::string, ir::Size, std::less<>> sizes_;
  std::map<std::string, ir::Size, std::less<>> input_sizes_;
  bool shape_was_taken_ = false;
};

}  // namespace tautomer::onnx
