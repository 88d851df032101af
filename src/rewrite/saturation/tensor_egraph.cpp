#include "tautomer/rewrite/tensor_egraph.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "plan.hpp"
#include "tautomer/egraph/analysis.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::rewrite {
namespace {

// The top bits of an engine operator say what the others number: an operator, an operation's attributes, or a leaf.
constexpr egraph::Op attributes_tag = 1U << 30U;
constexpr egraph::Op leaf_tag = 1U << 31U;
constexpr egraph::Op untagged = attributes_tag - 1;

BindingTime binding_time_of(ir::ValueKind kind) {
  if (kind == ir::ValueKind::constant) return BindingTime::constant;
  return kind == ir::ValueKind::param ? BindingTime::ahead_of_time : BindingTime::run_time;
}

bool is_infinite(const ir::Operation& scalar) {
  const double* value = scalar.attributes().empty() ? nullptr : std::get_if<double>(&scalar.attributes().front());
  return value != nullptr && std::isinf(*value);
}

ir::Term::Node term_node(const ir::Operation& operation, std::vector<std::size_t> operands) {
  if (operation.is("sizes") && operation.sizes("shape").empty()) return operation.sizes("values").front();
  if (const std::optional<ir::Tensor> number = scalar_constant(operation)) return number->real_at(0);
  return ir::Term::Call{operation, std::move(operands)};
}

}  // namespace

class TensorEGraph::Analysis : public egraph::Analysis<Facts> {
 public:
  explicit Analysis(TensorEGraph& graph) : owner(graph) {}

  Facts make(egraph::Node node) override { return owner.make_facts(node); }

  bool join(Facts& into, const Facts& from) override {
    assert(into.type == from.type && into.attributes == from.attributes);
    const Facts before = into;
    into.binding_time = earlier(into.binding_time, from.binding_time);
    into.laws = stricter(into.laws, from.laws);
    return into.binding_time != before.binding_time || into.laws != before.laws;
  }

  TensorEGraph& owner;
};

Laws laws_of(ir::ElementType element) {
  if (element == ir::ElementType::f32 || element == ir::ElementType::f64) return Laws::real;
  return is_integer(element) ? Laws::ring : Laws::exact;
}

egraph::Op engine_op(const ir::Operator& op) {
  std::uint64_t hash = 0;
  for (const char letter : op.max_operands == 0 && op.name == "number" ? std::string_view("sizes") : op.name)
    hash = (hash * 131) + static_cast<unsigned char>(letter);
  return static_cast<egraph::Op>(mix(hash)) & untagged;
}

TensorEGraph::TensorEGraph(Vocabulary& vocabulary, bool explains)
    : vocabulary_(vocabulary), analysis_(engine_.attach<Analysis>(*this)) {
  if (explains) engine_.enable_explanations();
}

TensorEGraph::~TensorEGraph() = default;

TensorEGraph& TensorEGraph::of(egraph::EGraph& engine) { return engine.analysis<Analysis>().owner; }

const Facts& TensorEGraph::facts(ClassId id) const { return analysis_.data(id); }

Facts TensorEGraph::make_facts(egraph::Node node) const {
  if ((node.op & attributes_tag) != 0) return {.attributes = OperationId(node.op & untagged)};
  // A comparison of real numbers does not mind how they were computed.
  const auto laws_for = [&](const ir::Type& type) {
    return type.element == ir::ElementType::boolean && !vocabulary_.rounds ? Laws::real : laws_of(type.element);
  };
  const TensorNode tensor = view(node);
  if (!tensor.operation.valid()) {
    const Leaf& leaf = leaves_[tensor.leaf];
    return {vocabulary_.intern(leaf.type), {}, leaf.binding_time, stricter(leaf.laws, laws_for(leaf.type))};
  }
  const Inferred* inferred = infer(tensor.operation, tensor.operands);
  assert(inferred != nullptr);
  Facts made{inferred->type,
             {},
             inferred->reads_sizes ? BindingTime::run_time : BindingTime::constant,
             laws_for(vocabulary_[inferred->type])};
  if (tensor.operands.empty() && is_infinite(vocabulary_[tensor.operation])) made.laws = Laws::exact;
  for (const ClassId operand : tensor.operands) {
    const Facts& known = facts(operand);
    made.binding_time = later(made.binding_time, known.binding_time);
    // What an operand's own type forbids ends where the type changes.
    if (known.laws != laws_for(vocabulary_[known.type])) made.laws = stricter(made.laws, known.laws);
  }
  return made;
}

TensorNode TensorEGraph::view(egraph::Node node) const {
  if ((node.op & leaf_tag) != 0) return {.leaf = node.op & untagged};
  for (const auto& [op, operation] : plain_operations_) {
    if (op == node.op) return {operation, node.children};
  }
  return {facts(node.children.back()).attributes, node.children.first(node.children.size() - 1)};
}

const Inferred* TensorEGraph::infer(OperationId operation, std::span<const ClassId> operands) const {
  ShortList<TypeId> types;
  for (const ClassId operand : operands) types.push_back(facts(operand).type);
  return vocabulary_.infer(operation, items(types));
}

ClassId TensorEGraph::add_leaf(Leaf leaf) {
  leaves_.push_back(std::move(leaf));
  return engine_.add(leaf_tag | static_cast<egraph::Op>(leaves_.size() - 1));
}

ClassId TensorEGraph::add(const ir::Operation& operation, std::span<const ClassId> operands) {
  if (const Inferred* inferred = infer(vocabulary_.intern(operation), operands)) {
    return add(inferred->operation, operands);
  }
  std::vector<ir::Type> types;
  for (const ClassId operand : operands) types.push_back(type(operand));
  ir::apply(operation, types).flops();
  throw Error(operation.name() + " does not fit its operands");
}

ClassId TensorEGraph::add(OperationId operation, std::span<const ClassId> operands) {
  const auto [op, has_attributes] = vocabulary_.head(operation);
  const std::pair plain(op, operation);
  if (!has_attributes) {
    if (std::ranges::find(plain_operations_, plain) == plain_operations_.end()) plain_operations_.push_back(plain);
    return engine_.add(plain.first, operands);
  }
  ShortList<ClassId> children(operands.begin(), operands.end());
  children.push_back(engine_.add(attributes_tag | operation.index()));
  return engine_.add(plain.first, items(children));
}

ClassId TensorEGraph::add(const ir::Graph& graph, ir::ValueId root, std::map<ir::ValueId, ClassId>& classes) {
  std::vector<ir::ValueId> pending{root};
  while (!pending.empty()) {
    const ir::ValueId id = pending.back();
    const ir::Value& value = graph[id];
    if (classes.contains(id)) {
      pending.pop_back();
    } else if (value.kind != ir::ValueKind::result) {
      const auto scalar = value.data && value.type.rank() == 0 ? uniform_scalar(*value.data) : std::nullopt;
      classes[id] = scalar ? add(*scalar) : add_leaf({value.name, value.type, binding_time_of(value.kind)});
    } else {
      const ir::Node& node = graph[value.producer];
      ShortList<ClassId> operands;
      for (const ir::ValueId operand : node.operands) {
        const auto found = classes.find(operand);
        if (found == classes.end()) break;
        operands.push_back(found->second);
      }
      if (operands.size() < node.operands.size()) {
        pending.push_back(node.operands[operands.size()]);
      } else {
        classes[id] = add(node.operation, items(operands));
      }
    }
  }
  return classes[root];
}

std::optional<ir::Tensor> TensorEGraph::scalar(ClassId id) const {
  if (type(id).rank() != 0) return std::nullopt;
  for (const egraph::Node node : engine_.nodes(id)) {
    const OperationId operation = view(node).operation;
    if (!operation.valid()) continue;
    if (std::optional<ir::Tensor> value = scalar_constant(vocabulary_[operation])) return value;
  }
  return std::nullopt;
}

ir::Signs TensorEGraph::signs(ClassId id, int depth) const {
  constexpr int most_calls = 3;
  if (const std::optional<ir::Tensor> value = scalar(id))
    return ir::Signs::between(value->real_at(0), value->real_at(0));
  ir::Signs known;
  int calls = 0;
  for (const egraph::Node node : engine_.nodes(id)) {
    const TensorNode tensor = view(node);
    if (!tensor.operation.valid()) {
      known = known | leaves_[tensor.leaf].signs;
    } else if (depth > 0 && calls++ < most_calls) {
      std::vector<ir::Type> types;
      std::vector<ir::Signs> operands;
      for (const ClassId operand : tensor.operands) {
        types.push_back(type(operand));
        operands.push_back(signs(operand, depth - 1));
      }
      const ir::Operation& operation = vocabulary_[tensor.operation];
      const bool is_square = operation.is("mul") && engine_.equal(tensor.operands[0], tensor.operands[1]);
      known =
          known | ir::Signs{is_square} | signs_of(ir::apply(operation, types).definition, operands, vocabulary_.rounds);
    }
  }
  // Integers wrap.
  return is_integer(type(id).element) ? ir::Signs() : known;
}

ir::Term TensorEGraph::term(const egraph::Term& term) const {
  ir::Term result;
  std::vector<std::size_t> positions(term.size());
  for (egraph::Term::Index at = 0; at < term.size(); ++at) {
    const egraph::Op op = term.op(at);
    if ((op & attributes_tag) != 0) continue;
    positions[at] = result.nodes.size();
    if ((op & leaf_tag) != 0) {
      result.nodes.emplace_back(ir::Term::Variable{leaves_[op & untagged].name});
      continue;
    }
    const auto plain = std::ranges::find(plain_operations_, op, [](const auto& entry) { return entry.first; });
    std::vector<std::size_t> operands;
    OperationId operation = plain == plain_operations_.end() ? OperationId() : plain->second;
    for (const egraph::Term::Index child : term.children(at)) {
      if ((term.op(child) & attributes_tag) != 0) {
        operation = OperationId(term.op(child) & untagged);
      } else {
        operands.push_back(positions[child]);
      }
    }
    result.nodes.push_back(term_node(vocabulary_[operation], std::move(operands)));
  }
  return result;
}

}  // namespace tautomer::rewrite
