#pragma once

#include <map>
#include <string>

#include "origin.hpp"
#include "read/context.hpp"

namespace tautomer::onnx {

/// Thrown once shapes that were taken from the model's declarations prove unreliable. The import starts over.
struct StaleDeclarations {};

/// How much of a declared type is believed where inference leaves something open. No run-time enforces any of it, and
/// exporters often declare the shapes of one traced run.
enum class Trust : std::uint8_t {
  nothing,
  element,
  rank,
  /// For an operator that nobody else can infer.
  sizes,
};

/// Completes inferred types from those that the model declares. Tools that edit a model often leave these stale, so
/// one contradiction discredits all of their shapes.
class DeclaredTypes {
 public:
  DeclaredTypes(ImportState& state, Origin& origin) : state_(state), origin_(origin) {}

  /// Names that are defined already keep their declarations.
  void add(const pb::GraphProto& graph);
  /// Says what a size name of an input stands for.
  void set_size(const std::string& name, const ir::Size& size);

  /// Compares `type` with the declaration of `name`, and fills in what it leaves open, as far as `trust` goes.
  /// `varies` says that the node reads named sizes; a declaration without any is then that of one run.
  void reconcile(std::string_view name, ir::Type& type, Trust trust, bool varies = false);
  /// Says what the names in the declaration of `name` stand for, unless that is known.
  void learn_names(std::string_view name, const ir::Type& type);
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
