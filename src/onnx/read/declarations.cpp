#include "read/declarations.hpp"

#include <algorithm>

#include "file/document.hpp"

namespace tautomer::onnx {
namespace {

using ir::Size;

ir::Type with_names(const pb::ValueInfoProto& value) {
  return declared_type(value.type(), [](std::string_view size) { return Size::named(std::string(size)); });
}

}  // namespace

void DeclaredTypes::add(const pb::GraphProto& graph) {
  for (const auto* list : {&graph.value_info(), &graph.output()}) {
    for (const pb::ValueInfoProto& value : *list) {
      if (!value.has_type() || (&graph != state_.document->graph && origin_.value_named.contains(value.name())))
        continue;
      origin_.declarations[value.name()] = &value;
    }
  }
}

void DeclaredTypes::set_size(const std::string& name, const Size& size) {
  sizes_.try_emplace(name, size);
  input_sizes_.try_emplace(name, size);
}

bool DeclaredTypes::is_from_inputs(const Size& size) const {
  std::vector<std::string> names;
  ir::collect_names(size, names);
  return std::ranges::all_of(names, [&](const std::string& name) { return input_sizes_.contains(name); });
}

void DeclaredTypes::discredit() {
  if (shape_was_taken_) throw StaleDeclarations();
  origin_.stale_declarations = true;
}

void DeclaredTypes::reconcile_size(Size& size, const Size& declared, bool can_change) {
  const ir::Symbol* name = declared.as_symbol();
  const auto known = name != nullptr && state_.scope == main_scope ? sizes_.find(name->name()) : sizes_.end();
  if (name != nullptr && known == sizes_.end()) return;
  const Size& meant = name != nullptr ? known->second : declared;
  if (meant == size) return;
  if (can_change && is_unknown(size)) {
    size = meant;
    shape_was_taken_ = true;
  } else if (name == nullptr ? is_from_inputs(size) : meant.is_constant() && size.is_constant()) {
    discredit();
  }
}

void DeclaredTypes::reconcile(std::string_view name, ir::Type& type, Trust trust, bool varies) {
  const auto found = origin_.declarations.find(name);
  if (found == origin_.declarations.end()) return;
  const ir::Type declared = with_names(*found->second);
  if (trust != Trust::nothing && type.element == ir::ElementType::other) type.element = declared.element;
  if (!declared.ranked || origin_.stale_declarations) return;
  const bool can_change = trust == Trust::sizes && !(varies && ir::constant_extents(declared.shape));
  if (!type.ranked) {
    // Some converters declare a scalar where they do not know the rank.
    if (!can_change && (declared.rank() == 0 || (trust != Trust::rank && trust != Trust::sizes))) return;
    type.ranked = shape_was_taken_ = true;
    for (std::size_t axis = 0; axis < declared.rank(); ++axis) type.shape.push_back(state_.unknown_size());
  }
  if (type.rank() != declared.rank()) return discredit();
  for (std::size_t axis = 0; axis < type.rank() && !origin_.stale_declarations; ++axis) {
    reconcile_size(type.shape[axis], declared.shape[axis], can_change);
  }
}

void DeclaredTypes::learn_names(std::string_view name, const ir::Type& type) {
  const auto found = origin_.declarations.find(name);
  if (found == origin_.declarations.end() || state_.scope != main_scope) return;
  const ir::Type declared = with_names(*found->second);
  for (std::size_t axis = 0; declared.rank() == type.rank() && axis < type.rank(); ++axis) {
    const ir::Symbol* symbol = declared.shape[axis].as_symbol();
    if (symbol != nullptr && !symbol->name().empty()) sizes_.try_emplace(symbol->name(), type.shape[axis]);
  }
}

}  // namespace tautomer::onnx
