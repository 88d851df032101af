#include "permutations.hpp"

#include <algorithm>
#include <optional>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::prove {
namespace {

/// Follows the order of one starred name's axes through a side.
class OrderTracer {
 public:
  OrderTracer(const rewrite::Identity& identity, const rewrite::Instance& instance, const std::string& star)
      : shapes_(identity.shapes),
        graph_(instance.graph),
        star_(ir::Size::named("*" + star)),
        first_axis_(instance.stars.at(star).front()) {}

  /// The permutations that the result has been through. Empty if some operator depends on them.
  std::optional<ir::PermutationWord> trace(const ir::Term& side, ir::ValueId root) const {
    const std::vector<ir::ValueId> values = rewrite::values_of(side, graph_, root);
    std::vector<ir::PermutationWord> words(side.nodes.size());
    for (std::size_t position = 0; position < words.size(); ++position) {
      const auto* call = std::get_if<ir::Term::Call>(&side.nodes[position]);
      if (call == nullptr) continue;
      std::optional<ir::PermutationWord> word;
      for (const std::size_t operand : call->operands) {
        if (!has_block(graph_[values[operand]].type.shape)) continue;
        if (word && *word != words[operand]) return std::nullopt;
        word = words[operand];
      }
      const ir::Application application = graph_.application(graph_[values[position]].producer);
      words[position] = word.value_or(ir::PermutationWord());
      if (!pass(call->operation, application.definition, words[position])) return std::nullopt;
      if (!has_block(application.type().shape)) words[position].clear();
    }
    return words.back();
  }

 private:
  bool has_block(const ir::Shape& shape) const { return std::ranges::count(shape, first_axis_) != 0; }

  /// The elements of the axes before the block; empty unless the shape has the block just once.
  std::optional<ir::Size> leading(const ir::Shape& shape) const {
    if (std::ranges::count(shape, first_axis_) != 1) return std::nullopt;
    return ir::product({shape.begin(), std::ranges::find(shape, first_axis_)});
  }

  bool is_own(const std::string& permutation) const {
    return std::ranges::find(shapes_, permutation, &ir::Declaration::name)->shape.front() == star_;
  }

  /// Appends what the operation transposes by, and says whether it is blind to the order.
  bool pass(const ir::Operation& operation, const ir::Definition& definition, ir::PermutationWord& word) const {
    for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
      const std::span<const ir::Size> entries = ir::sizes_of(operation.attributes()[i]);
      if (operation.op().attributes[i].kind != ir::AttributeKind::permutation) {
        if (!word.empty() && std::ranges::count(entries, star_) != 0) return false;
        continue;
      }
      for (const std::string& letter :
           entries.empty() ? ir::PermutationWord() : ir::permutation_word(entries.front())) {
        if (!is_own(letter)) continue;
        const ir::Shape operand = definition.shape(ir::Definition::operand(0));
        if (operand.empty() || operand.front() != first_axis_) return false;
        word.push_back(letter);
      }
    }
    return word.empty() || std::ranges::all_of(definition.steps(), [&](const ir::Step& step) {
             if (has_block(step.type.shape) && !leading(step.type.shape)) return false;
             return !step.is_one_of<ir::primitive::Reshape>() ||
                    leading(step.type.shape) == leading(definition.shape(step.inputs.front()));
           });
  }

  const ir::Declarations& shapes_;
  const ir::Graph& graph_;
  ir::Size star_;
  ir::Size first_axis_;
};

}  // namespace

bool permutes_alike(const rewrite::Identity& identity) {
  return std::ranges::all_of(identity.shapes, [&](const ir::Declaration& declared) {
    if (declared.kind != ir::Declaration::Kind::permutation) return true;
    const rewrite::Instance instance =
        instantiate(identity, std::vector<std::size_t>(starred_names(identity.shapes).size(), 2));
    const OrderTracer tracer(identity, instance, std::string(*unstarred(declared.shape.front())));
    const std::optional<ir::PermutationWord> left = tracer.trace(identity.lhs, instance.lhs());
    return left && left == tracer.trace(identity.rhs, instance.rhs());
  });
}

}  // namespace tautomer::prove
