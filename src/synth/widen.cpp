#include <algorithm>
#include <bit>

#include "generalize.hpp"
#include "samples.hpp"
#include "tautomer/prove/prove.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;
using ir::Shape;
using ir::Size;

ir::Operation counted_from_end(ir::Operation operation, std::int64_t rank) {
  operation = as_swap(operation);
  for (const ir::AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind == AttributeKind::axis || spec.kind == AttributeKind::new_axis) {
      operation =
          operation.with(spec.name, operation.size(spec.name) - rank - (spec.kind == AttributeKind::axis ? 0 : 1));
    } else if (spec.kind == AttributeKind::axes) {
      Shape axes = operation.sizes(spec.name);
      for (Size& axis : axes) axis = axis - rank;
      operation = operation.with(spec.name, axes);
    }
  }
  return operation;
}

Identity counted_from_end(const Identity& identity) {
  Identity result = identity;
  for (const auto side : {&Identity::lhs, &Identity::rhs}) {
    for (ir::Term::Node& node : (result.*side).nodes) {
      auto* call = std::get_if<ir::Term::Call>(&node);
      if (call == nullptr) continue;
      call->operation =
          counted_from_end(call->operation, std::ssize(type_of(identity, identity.*side, call->operands[0]).shape));
    }
  }
  return result;
}

const ir::AttributeSpec* shape_attribute(const ir::Operation& operation) {
  const auto& specs = operation.op().attributes;
  const auto spec = std::ranges::find(specs, AttributeKind::shape, &ir::AttributeSpec::kind);
  return spec == specs.end() ? nullptr : &*spec;
}

Shape starred(Shape shape) {
  shape.insert(shape.begin(), star());
  return shape;
}

/// What a target shape does with new leading axes, given the choice.
enum class Leading : std::uint8_t { kept, folded };

/// A target shape may keep the leading axes, fold them into its first, or have nothing to do with them.
std::vector<ir::Operation> lifted_variants(const ir::Operation& operation, Leading preferred) {
  const ir::AttributeSpec* spec = shape_attribute(operation);
  if (spec == nullptr) return {operation};
  Shape shape = operation.sizes(spec->name);
  std::vector<ir::Operation> variants = {operation.with(spec->name, starred(shape)), operation};
  // An axis that is a product was folded already, and may as well take more.
  if (!shape.empty() && !shape[0].is_constant() && shape[0].as_symbol() == nullptr) {
    shape[0] *= star_product();
    variants.insert(preferred == Leading::folded ? variants.begin() : variants.end(),
                    operation.with(spec->name, shape));
  }
  return variants;
}

/// Gives leading axes to the variables in `subset`.
std::optional<Identity> lift(Identity identity, unsigned subset, Leading preferred) {
  for (std::size_t index = 0; index < identity.shapes.size(); ++index) {
    if ((subset >> index & 1U) != 0) identity.shapes[index].shape = starred(identity.shapes[index].shape);
  }
  const auto variants = [&](const ir::Operation& operation, const Shape&) {
    return lifted_variants(operation, preferred);
  };
  return fit_operations(std::move(identity), variants, is_proved);
}

bool has_target_shape(Identity identity) {
  bool found = false;
  rewrite::for_each_operation(identity,
                              [&](ir::Operation& operation) { found |= shape_attribute(operation) != nullptr; });
  return found;
}

/// Lets the star stand for the axis after it too: `[*B,m,k]` becomes `[*B,k]`.
std::optional<Identity> absorb_axis(Identity identity) {
  std::optional<Size> absorbed;
  for (ir::Declaration& variable : identity.shapes) {
    Shape& shape = variable.shape;
    if (!has_star(shape)) continue;
    if (shape.size() < 2 || shape[1].as_symbol() == nullptr || shape[1] != absorbed.value_or(shape[1])) return {};
    absorbed = shape[1];
    shape.erase(shape.begin() + 1);
  }
  const std::string& name = absorbed->as_symbol()->name();
  if (std::ranges::count(size_names(identity.shapes), name) != 0) return {};
  // In attributes too, the axis must go wherever the star goes.
  bool goes_along = true;
  const auto without_axis = [&](const Size& size) {
    Size rest = ir::substitute(size, {{name, 1}});
    goes_along &= size == ir::substitute(rest, {{star_product().as_symbol()->name(), star_product() * *absorbed}});
    return rest;
  };
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) {
    const ir::AttributeSpec* spec = shape_attribute(operation);
    if (Shape shape = spec != nullptr ? operation.sizes(spec->name) : Shape(); has_star(shape)) {
      goes_along &= shape.size() > 1 && shape[1] == *absorbed;
      if (goes_along) shape.erase(shape.begin() + 1);
      operation = operation.with(spec->name, shape);
    }
    operation = ir::map_sizes(operation, without_axis);
  });
  return goes_along && is_proved(identity) ? std::optional(std::move(identity)) : std::nullopt;
}

/// Says whether any axis was absorbed.
bool absorb_axes(Identity& identity) {
  bool absorbed = false;
  while (std::optional<Identity> wider = absorb_axis(identity)) {
    identity = std::move(*wider);
    absorbed = true;
  }
  return absorbed;
}

/// Whether `subset` holds just the variables that start with one and the same name.
bool shares_first_axis(const ir::Declarations& variables, unsigned subset) {
  const Shape& first = variables[static_cast<std::size_t>(std::countr_zero(subset))].shape;
  for (std::size_t index = 0; index < variables.size() && variables[index].is_tensor(); ++index) {
    const Shape& shape = variables[index].shape;
    if (first.empty() || (!shape.empty() && shape[0] == first[0]) != ((subset >> index & 1U) != 0)) return false;
  }
  return true;
}

}  // namespace

std::vector<Identity> widen(const Identity& identity, bool keeps_axes) {
  if (has_only_maps(identity)) {
    Identity uniform = identity;
    for (ir::Declaration& variable : uniform.shapes) variable.shape = {star()};
    if (is_proved(uniform)) return {uniform};
  }
  // Of all sets of variables, two kinds matter in models: the largest (a batch), and those that share their first axis
  // (activations, beside weights).
  Identity from_end = counted_from_end(identity);
  // A size of the user's may have the star's name.
  rename_sizes(from_end, {{star_product().as_symbol()->name(), Size::named("B'")}});

  std::vector<Identity> found;
  for (const unsigned subset : subsets_of_data(identity.shapes)) {
    const bool are_activations = shares_first_axis(identity.shapes, subset);
    if (!found.empty() && !are_activations) continue;
    std::optional<Identity> lifted = lift(from_end, subset, Leading::kept);
    if (!lifted) continue;
    if (absorb_axes(*lifted) || found.empty() || keeps_axes) found.push_back(std::move(*lifted));
    if (!are_activations || !has_target_shape(identity)) continue;
    lifted = lift(from_end, subset, Leading::folded);
    if (lifted && absorb_axes(*lifted) && std::ranges::count(found, *lifted) == 0) found.push_back(std::move(*lifted));
  }
  return found;
}

}  // namespace tautomer::synth
