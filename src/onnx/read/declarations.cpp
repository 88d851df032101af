#include "read/declarations.hpp"

#include <algorithm>

#include "file/document.hpp"

namespace tautomer::onnx {

using ir::Size;

void DeclaredTypes::add(const pb::GraphProto& graph) {
  for (const auto* list : {&graph.value_info(), &graph.output()}) {
    for (const pb::ValueInfoProto& value : *list) {
      if (value.has_type()) origin_.declarations[value.name()] = &value;
    }
  }
}

void DeclaredTypes::set_size(const std::string& name, const Size& size) {
  sizes_[name] = size;
  input_sizes_[name] = size;
}

bool DeclaredTypes::is_measurable(const Size& size) const {
  const ir::Symbol* symbol = size.as_symbol();
  return symbol == nullptr || symbol->kind() != ir::Symbol::Kind::named || input_sizes_.contains(symbol->name()) ||
         origin_.fresh_sizes.contains(symbol->name());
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
  if (name != nullptr && name->name().empty()) return;
  const Size& meant = name != nullptr ? sizes_.try_emplace(name->name(), size).first->second : declared;
  if (meant == size) return;
  if (can_change && !is_measurable(size)) {
    size = meant;
    shape_was_taken_ = true;
  } else if (name == nullptr ? is_from_inputs(size) : meant.is_constant() && size.is_constant()) {
    discredit();
  }
}

void DeclaredTypes::reconcile(std::string_view name, ir::Type& type, Trust trust, bool varies) {
  const auto found = origin_.declarations.find(name);
  if (found == origin_.declarations.end()) return;
  const ir::Type declared =
      declared_type(found->second->type(), [](std::string_view size) { return Size::named(std::string(size)); });
  if (trust != Trust::nothing && type.element == ir::ElementType::other) type.element = declared.element;
  if (!declared.ranked || origin_.stale_declarations) return;
  const bool can_change = trust == Trust::sizes && !(varies && ir::constant_extents(declared.shape));
  if (!type.ranked) {
    // Some converters declare a scalar where they do not know the rank.
    if (!can_change && (declared.rank() == 0 || (trust != Trust::rank && trust != Trust::sizes))) return;
    type.ranked = shape_was_taken_ = true;
    for (std::size_t axis = 0; axis < declared.rank(); ++axis) type.shape.push_back(state_.fresh_size());
  }
  if (type.rank() != declared.rank()) return discredit();
  for (std::size_t axis = 0; axis < type.rank() && !origin_.stale_declarations; ++axis) {
    reconcile_size(type.shape[axis], declared.shape[axis], can_change);
  }
}

void DeclaredTypes::pin(std::string_view name, ir::Type& type) {
  for (std::size_t axis = 0; axis < type.rank() && !origin_.stale_declarations; ++axis) {
    const std::int64_t* length = is_measurable(type.shape[axis]) ? nullptr : state_.facts.pinned(name, axis);
    if (length == nullptr) continue;
    // Users that disagree show as a clash, which discredits these sizes too.
    type.shape[axis] = *length;
    shape_was_taken_ = true;
  }
}

}  // namespace tautomer::onnx
