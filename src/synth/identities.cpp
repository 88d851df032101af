#include "identities.hpp"

#include <algorithm>

#include "attributes.hpp"
#include "grammar.hpp"
#include "kernel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

using Call = ir::Term::Call;

bool uses(const ir::Term& term, const std::string& variable) {
  return std::ranges::count(term.nodes, ir::Term::Node(ir::Term::Variable{variable})) != 0;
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

bool sides_agree(const rewrite::Instance& instance, std::span<const ir::Application> applications,
                 const ir::SizeValues& sizes, std::size_t trial) {
  constexpr std::uint64_t seed = 0xc0ffee;
  const ir::Graph& graph = instance.graph;
  std::vector<Samples> values(graph.value_count());
  Samples scratch;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const ir::Value& value = graph[ir::ValueId(index)];
    if (value.kind == ir::ValueKind::constant) {
      values[index] = {constant_sample(value.data->real_at(0))};
    } else if (value.kind == ir::ValueKind::result) {
      const std::optional<Kernel> kernel = Kernel::compile(applications[value.producer.index()].definition, sizes);
      if (!kernel) return false;
      const std::vector<ir::ValueId>& operands = graph[value.producer].operands;
      kernel->run(values[operands.front().index()], values[operands.back().index()], scratch, values[index]);
    } else {
      const std::size_t count = ir::element_count(ir::evaluate(value.type.shape, sizes));
      if (count > max_elements) return false;
      values[index] = random_samples(count, mix(mix(seed, trial), index));
    }
  }
  return std::ranges::equal(values[instance.lhs().index()], values[instance.rhs().index()], {}, &Sample::residue,
                            &Sample::residue);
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
      const ir::Shape& shape = std::ranges::find(identity_.shapes, variable->name, &ir::Declaration::name)->shape;
      return extend_with(ir::substitute(shape, one_axis_));
    }
    auto* call = std::get_if<Call>(&node);
    if (call == nullptr) return extend_with({});

    std::vector<ir::Type> operands;
    for (const std::size_t operand : call->operands) operands.push_back(types_[base + operand]);
    const ir::Operation original = call->operation;
    for (const ir::Operation& variant : variants_(original)) {
      if (budget_ == 0) break;
      --budget_;
      const auto plain = [&](const ir::Size& size) { return ir::substitute(size, one_axis_); };
      const std::optional<ir::Application> application = try_apply(ir::map_sizes(variant, plain), operands);
      call->operation = variant;
      if (application && is_defined(*application) && extend_with(application->type().shape)) return true;
    }
    call->operation = original;
    return false;
  }

  bool extend_with(ir::Shape shape) {
    types_.push_back({ir::ElementType::f64, std::move(shape)});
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

bool has_star(const Identity& identity) {
  return std::ranges::any_of(identity.shapes, [](const ir::Declaration& variable) { return has_star(variable.shape); });
}

rewrite::Instance instance_at(const Identity& identity, std::size_t star_rank) {
  return rewrite::instantiate(identity, std::vector(ir::starred_names(identity.shapes).size(), star_rank));
}

ir::Term subterm(const ir::Term& term, std::size_t root, bool share) {
  ir::Term part;
  const auto add = [&](const auto& self, std::size_t index) -> std::size_t {
    ir::Term::Node node = term.nodes[index];
    if (auto* call = std::get_if<Call>(&node)) {
      for (std::size_t& operand : call->operands) operand = self(self, operand);
    }
    const auto same = share ? std::ranges::find(part.nodes, node) : part.nodes.end();
    if (same != part.nodes.end()) return static_cast<std::size_t>(same - part.nodes.begin());
    part.nodes.push_back(std::move(node));
    return root_of(part);
  };
  add(add, root);
  return part;
}

std::size_t operator_count(const ir::Term& term) {
  const auto is_call = [](const ir::Term::Node& node) { return std::holds_alternative<Call>(node); };
  return static_cast<std::size_t>(std::ranges::count_if(term.nodes, is_call));
}

void change_operations(Identity& identity, const std::function<void(ir::Operation&)>& change) {
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (ir::Term::Node& node : side->nodes) {
      if (auto* call = std::get_if<Call>(&node)) change(call->operation);
    }
  }
}

void rename_sizes(Identity& identity, const ir::Substitution& names) {
  for (ir::Declaration& variable : identity.shapes) variable.shape = ir::substitute(variable.shape, names);
  change_operations(identity, [&](ir::Operation& operation) {
    operation = ir::map_sizes(operation, [&](const ir::Size& size) { return ir::substitute(size, names); });
  });
}

Identity normalized(Identity identity) {
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) *side = subterm(*side, root_of(*side));
  std::erase_if(identity.shapes, [&](const ir::Declaration& variable) {
    return !uses(identity.lhs, variable.name) && !uses(identity.rhs, variable.name);
  });
  return identity;
}

bool has_only_maps(const Identity& identity) {
  const auto is_map = [](const ir::Step& step) {
    return step.is_one_of<ir::primitive::Operand, ir::primitive::Number, ir::primitive::Map>();
  };
  return all_calls(identity, [&](const Call& call) {
    if (!sizes_in(call.operation).empty()) return false;
    const std::vector<ir::Type> operands(call.operands.size(), {ir::ElementType::f64, {2, 2}});
    const std::optional<ir::Application> application = try_apply(call.operation, operands);
    return application && std::ranges::all_of(application->definition.steps(), is_map);
  });
}

bool has_all_variables(const Identity& identity, const ir::Term& side) {
  return std::ranges::all_of(identity.shapes, [&](const ir::Declaration& one) { return uses(side, one.name); });
}

bool is_applicable(const Identity& identity) {
  std::vector<std::string> names = size_names(identity.shapes);
  const std::size_t declared = names.size();
  const bool sizes_are_declared = all_calls(identity, [&](const Call& call) {
    for (const ir::Size& size : sizes_in(call.operation)) ir::collect_names(size, names);
    return names.size() == declared;
  });
  const auto determines_other = [&](const ir::Term& side) {
    return std::holds_alternative<Call>(side.nodes.back()) && has_all_variables(identity, side);
  };
  return !identity.shapes.empty() && sizes_are_declared &&
         (determines_other(identity.lhs) || determines_other(identity.rhs));
}

bool holds_on_samples(const Identity& identity, std::size_t trials, std::size_t star_rank) {
  try {
    const rewrite::Instance instance = instance_at(identity, star_rank);
    const ir::Graph& graph = instance.graph;
    if (graph[instance.lhs()].type != graph[instance.rhs()].type) return false;
    std::vector<ir::Application> applications;
    for (std::size_t node = 0; node < graph.node_count(); ++node) {
      applications.push_back(graph.application(ir::NodeId(node)));
    }
    const std::vector<std::string> names = ir::input_size_names(graph);
    for (std::size_t trial = 0; trial < trials; ++trial) {
      if (!sides_agree(instance, applications, trial_sizes(names, trial), trial)) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::optional<Identity> fit_operations(Identity identity, const Variants& variants,
                                       const std::function<bool(const Identity&)>& accept) {
  return Fitter(std::move(identity), variants, accept).fit();
}

}  // namespace tautomer::synth
