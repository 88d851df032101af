#include "identities.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "attributes.hpp"
#include "grammar.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

using Call = ir::Term::Call;

bool uses(const ir::Term& term, const std::string& variable) {
  return std::ranges::count(ir::variables_of(term), variable) != 0;
}

std::vector<std::string> names_in_attributes(const Identity& identity) {
  std::vector<std::string> names;
  rewrite::for_each_operation(identity, [&](const ir::Operation& operation) {
    for (const ir::Size& size : sizes_in(operation)) ir::collect_names(size, names);
  });
  return names;
}

template <class Test>
bool all_calls(const Identity& identity, const Test& test) {
  for (const ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (const ir::Term::Node& node : side->nodes) {
      if (const auto* call = std::get_if<Call>(&node); call != nullptr && !test(*call)) return false;
    }
  }
  return true;
}

/// Whether its slices provably take something, from within their operand.
bool is_defined(const ir::Application& application) {
  const ir::Ranges from_one{.default_low = 1};
  return std::ranges::all_of(application.definition.steps(), [&](const ir::Step& step) {
    const auto* slice = std::get_if<ir::primitive::Slice>(&step.primitive);
    if (slice == nullptr) return true;
    const ir::Size& length = step.type.shape[slice->axis];
    const ir::Size whole = application.definition.shape(step.inputs[0])[slice->axis];
    return ir::provably_at_most(1, length, from_one) && ir::provably_at_most(slice->start + length, whole, from_one);
  });
}

/// A depth-first search over the nodes of both sides, which drops a choice as soon as the shapes clash.
class Fitter {
 public:
  Fitter(Identity identity, const Variants& variants, const std::function<bool(const Identity&)>& accept)
      : identity_(std::move(identity)), variants_(variants), accept_(accept) {}

  std::optional<Identity> fit() { return extend() ? std::optional(std::move(identity_)) : std::nullopt; }

 private:
  bool extend() {
    const std::size_t left_size = identity_.lhs.nodes.size();
    const std::size_t done = types_.size();
    if (done == left_size + identity_.rhs.nodes.size()) {
      return types_[left_size - 1] == types_.back() && accept_(identity_);
    }
    const std::size_t base = done < left_size ? 0 : left_size;
    ir::Term::Node& node = (done < left_size ? identity_.lhs : identity_.rhs).nodes[done - base];
    if (const auto* variable = std::get_if<ir::Term::Variable>(&node)) {
      const ir::Declaration& declared = *std::ranges::find(identity_.shapes, variable->name, &ir::Declaration::name);
      return extend_with({declared.element, ir::substitute(declared.shape, one_axis_)});
    }
    auto* call = std::get_if<Call>(&node);
    if (call == nullptr) return extend_with({ir::ElementType::f64});

    std::vector<ir::Type> operands;
    for (const std::size_t operand : call->operands) operands.push_back(types_[base + operand]);
    const ir::Operation original = call->operation;
    for (const ir::Operation& variant : variants_(original, operands.front().shape)) {
      if (budget_ == 0) break;
      --budget_;
      const auto plain = [&](const ir::Size& size) { return ir::substitute(size, one_axis_); };
      const std::optional<ir::Application> application = try_apply(ir::map_sizes(variant, plain), operands);
      call->operation = variant;
      if (application && is_defined(*application) && extend_with(application->type())) return true;
    }
    call->operation = original;
    return false;
  }

  bool extend_with(ir::Type type) {
    types_.push_back(std::move(type));
    const bool found = extend();
    types_.pop_back();
    return found;
  }

  Identity identity_;
  const Variants& variants_;
  const std::function<bool(const Identity&)>& accept_;
  const ir::Substitution one_axis_ = {{star().as_symbol()->name(), star_product()}};
  std::vector<ir::Type> types_;
  std::size_t budget_ = 256;
};

}  // namespace

const ir::Size& star() {
  static const ir::Size size = ir::Size::named("*B");
  return size;
}

const ir::Size& star_product() {
  static const ir::Size size = ir::Size::named("B");
  return size;
}

bool has_star(const ir::Shape& shape) { return !shape.empty() && shape.front() == star(); }

bool has_star(const Identity& identity) { return !ir::starred_names(identity.shapes).empty(); }

rewrite::Instance instance_at(const Identity& identity, std::size_t star_rank) {
  const std::vector ranks(ir::starred_names(identity.shapes).size(), star_rank);
  return rewrite::instantiate(identity, ranks, rewrite::typical_permutations(identity, ranks));
}

ir::Type type_of(const Identity& identity, const ir::Term& side, std::size_t node) {
  const ir::Term part = ir::subterm(side, node);
  const rewrite::Instance instance = instance_at({identity.shapes, part, part}, 0);
  return instance.graph[instance.lhs()].type;
}

std::string fresh_name(const Identity& identity) {
  const std::vector<std::string> sizes = size_names(identity.shapes);
  for (std::size_t number = 0;; ++number) {
    std::string name = fmt::format("x{}", number);
    if (std::ranges::count(sizes, name) + std::ranges::count(sizes, "*" + name) +
            std::ranges::count(identity.shapes, name, &ir::Declaration::name) ==
        0)
      return name;
  }
}

std::vector<unsigned> subsets_of_data(const ir::Declarations& variables) {
  std::vector<unsigned> subsets{0};
  for (std::size_t index = 0; index < std::min(variables.size(), max_variables); ++index) {
    if (!variables[index].is_tensor() || is_integer(variables[index].element)) continue;
    for (const unsigned subset : std::vector(subsets)) subsets.push_back(subset | 1U << index);
  }
  std::ranges::sort(subsets, {}, [](unsigned subset) { return std::pair(-std::popcount(subset), subset); });
  subsets.pop_back();
  return subsets;
}

bool is_proved(const Identity& identity) try {
  // Samples refute far sooner than the prover gives up.
  return holds_on_samples(identity, 1, 0) && (!has_star(identity) || holds_on_samples(identity, 1, 1)) &&
         prove::holds_for_all_sizes(identity);
} catch (const Error&) {  // A side is ill-formed with more axes.
  return false;
}

std::size_t operator_count(const ir::Term& term) {
  const auto is_call = [](const ir::Term::Node& node) {
    return std::holds_alternative<Call>(node) && std::get<Call>(node).operation != ir::several_outputs();
  };
  return static_cast<std::size_t>(std::ranges::count_if(term.nodes, is_call));
}

void rename_sizes(Identity& identity, const ir::Substitution& names) {
  for (ir::Declaration& variable : identity.shapes) {
    variable.shape = ir::substitute(variable.shape, names);
    if (variable.kind == ir::Declaration::Kind::size || variable.kind == ir::Declaration::Kind::offset)
      variable.name = variable.shape.front().as_symbol()->name();
  }
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) {
    operation = ir::map_sizes(operation, [&](const ir::Size& size) { return ir::substitute(size, names); });
  });
}

ir::Operation as_swap(const ir::Operation& operation) {
  if (!operation.is("transpose")) return operation;
  const ir::Axes order = operation.axes("perm");
  ir::Shape moved;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    if (order[axis] != axis) moved.emplace_back(static_cast<std::int64_t>(axis));
  }
  return moved.size() == 2 ? ir::Operation("swapaxes", {{"axis1", moved[0]}, {"axis2", moved[1]}}) : operation;
}

ir::Term as_outputs(std::span<const ir::Term> outputs) {
  if (outputs.size() == 1) return outputs.front();
  ir::Term all;
  Call list{ir::several_outputs(), {}};
  for (const ir::Term& output : outputs) {
    const std::size_t offset = all.nodes.size();
    for (const ir::Term::Node& node : output.nodes) {
      auto* call = std::get_if<Call>(&all.nodes.emplace_back(node));
      for (std::size_t i = 0; call != nullptr && i < call->operands.size(); ++i) call->operands[i] += offset;
    }
    list.operands.push_back(root_of(all));
  }
  all.nodes.emplace_back(std::move(list));
  return ir::subterm(all, root_of(all));
}

Identity normalized(Identity identity) {
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) *side = subterm(*side, root_of(*side));
  const auto is_unused = [&](const std::string& name) {
    return !uses(identity.lhs, name) && !uses(identity.rhs, name);
  };
  std::erase_if(identity.shapes, [&](const ir::Declaration& one) {
    return one.kind == ir::Declaration::Kind::size || (one.is_tensor() && is_unused(one.name));
  });
  std::erase_if(identity.given, [&](const ir::ValueCondition& condition) { return is_unused(condition.variable); });
  return identity;
}

Identity with_declared_sizes(Identity identity) {
  std::erase_if(identity.shapes, [](const ir::Declaration& one) { return one.kind == ir::Declaration::Kind::size; });
  std::vector<std::string> declared = size_names(identity.shapes);
  std::ranges::copy(ir::starred_names(identity.shapes), std::back_inserter(declared));
  const std::vector<std::string> used = names_in_attributes(identity);
  for (const std::string& name : used) {
    if (std::ranges::count(declared, name) + std::ranges::count(used, "*" + name) == 0)
      identity.shapes.push_back({name, {ir::Size::named(name)}, ir::Declaration::Kind::size});
  }
  return identity;
}

bool has_only_maps(const Identity& identity) {
  const auto is_map = [](const ir::Step& step) {
    return step.is_one_of<ir::primitive::Operand, ir::primitive::Number, ir::primitive::Map>();
  };
  return all_calls(identity, [&](const Call& call) {
    if (!sizes_in(call.operation).empty()) return false;
    std::vector<ir::Type> operands(call.operands.size(), {ir::ElementType::f64, {2, 2}});
    std::optional<ir::Application> application = try_apply(call.operation, operands);
    operands.front().element = ir::ElementType::boolean;
    if (!application) application = try_apply(call.operation, operands);
    return application && std::ranges::all_of(application->definition.steps(), is_map);
  });
}

bool has_all_variables(const Identity& identity, const ir::Term& side) {
  return std::ranges::all_of(identity.shapes,
                             [&](const ir::Declaration& one) { return !one.is_tensor() || uses(side, one.name); });
}

bool is_applicable(const Identity& identity) {
  const std::vector<std::string> declared = size_names(identity.shapes);
  const bool sizes_are_declared = std::ranges::all_of(
      names_in_attributes(identity), [&](const std::string& name) { return std::ranges::count(declared, name) != 0; });
  const auto determines_other = [&](const ir::Term& side) {
    return std::holds_alternative<Call>(side.nodes.back()) && has_all_variables(identity, side);
  };
  return std::ranges::any_of(identity.shapes, &ir::Declaration::is_tensor) && sizes_are_declared &&
         (determines_other(identity.lhs) || determines_other(identity.rhs));
}

std::optional<Identity> fit_operations(Identity identity, const Variants& variants,
                                       const std::function<bool(const Identity&)>& accept) {
  return Fitter(std::move(identity), variants, accept).fit();
}

}  // namespace tautomer::synth
