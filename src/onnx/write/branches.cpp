#include "write/branches.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace tautomer::onnx {
namespace {

/// Places are numbered from the scope itself, which is 0. A branch has a higher number than the place of its `If`.
class BranchPlacer {
 public:
  explicit BranchPlacer(std::span<const WireId> read_elsewhere) {
    for (const WireId wire : read_elsewhere) need(wire, 0);
  }

  /// Users come first.
  void place(const DraftNode& node) {
    std::optional<std::size_t> wanted;
    for (const WireId output : node.outputs) {
      if (const auto found = needed_in_.find(output); found != needed_in_.end())
        wanted = common(wanted.value_or(found->second), found->second);
    }
    const std::size_t at = node.source.valid() ? 0 : wanted.value_or(0);
    places_[at].nodes.emplace_back(&node, places_.size());
    const std::size_t first_branch = places_.size();
    if (node.conditional) places_.resize(first_branch + 2, {at, node.conditional->takes_all});
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_result = node.conditional && i > 0;
      need(node.inputs[i], is_result               ? first_branch + ((i - 1) / node.outputs.size())
                           : places_[at].takes_all ? at
                                                   : places_[at].parent);
    }
    for (const WireId capture : node.captures) need(capture, at);
  }

  std::vector<NestedNode> nodes_of(std::size_t place) const {
    std::vector<NestedNode> nested;
    for (const auto& [node, first_branch] : std::views::reverse(places_[place].nodes)) {
      nested.push_back({node});
      if (node->conditional) nested.back().branches = {nodes_of(first_branch), nodes_of(first_branch + 1)};
    }
    return nested;
  }

 private:
  struct Place {
    std::size_t parent = 0;
    bool takes_all = true;
    /// The last first, each with the place of its first branch if it has any.
    std::vector<std::pair<const DraftNode*, std::size_t>> nodes;
  };

  std::size_t common(std::size_t a, std::size_t b) const {
    while (a != b) (a > b ? a : b) = places_[std::max(a, b)].parent;
    return a;
  }

  void need(WireId wire, std::size_t place) {
    std::size_t& known = needed_in_.try_emplace(wire, place).first->second;
    known = common(known, place);
  }

  std::vector<Place> places_{1};
  std::map<WireId, std::size_t> needed_in_;
};

}  // namespace

std::vector<NestedNode> nest_in_branches(std::span<const DraftNode* const> nodes,
                                         std::span<const WireId> read_elsewhere) {
  BranchPlacer placer(read_elsewhere);
  for (const DraftNode* node : std::views::reverse(nodes)) placer.place(*node);
  return placer.nodes_of(0);
}

}  // namespace tautomer::onnx
