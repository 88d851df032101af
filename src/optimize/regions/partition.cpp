#include "regions/partition.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <tuple>

#include "tautomer/support/union_find.hpp"

namespace tautomer::optimize {
namespace {

/// Whether the result is linear, or affine, in each run-time operand.
bool is_linear(const GraphInfo& info, NodeId id) {
  const ir::Node& node = info.graph()[id];
  if (info.inferred(id)->flops == 0) return !node.operation.is("cast");
  if (node.operation.is("div")) {
    return !info.is_run_time(node.operands[1]) || info.graph()[node.operands[1]].type.rank() == 0;
  }
  constexpr auto linear =
      std::to_array<std::string_view>({"add", "sub", "mul", "neg", "matmul", "gemm", "einsum", "sum", "mean", "conv",
                                       "conv_transpose", "avg_pool", "batch_norm"});
  return std::ranges::count(linear, node.operation.name()) != 0;
}

/// The nodes whose results are needed only in part, as far as a quick look can tell.
std::vector<bool> partly_used(const GraphInfo& info) {
  constexpr int farthest = 40;  // Nodes above the slice.
  const ir::Graph& graph = info.graph();
  std::vector<int> reach(graph.node_count());
  std::vector<bool> partly(graph.node_count());
  for (std::size_t at = info.order().size(); at-- > 0;) {
    const NodeId id = info.order()[at];
    if (info.inferred(id) == nullptr) continue;
    const ir::Node& node = graph[id];
    int left = info.is_visible(node.results.front()) ? 0 : farthest;
    for (const NodeId user : info.users(node.results.front())) left = std::min(left, reach[user.index()]);
    partly[id.index()] = left > 0;
    // The parts of a split use all of their operand between them.
    const bool selects = (node.operation.is("slice") && node.charged) || node.operation.is("gather");
    reach[id.index()] = selects ? farthest : left - 1;
  }
  return partly;
}

bool takes_part(NodeId id, const FusedGroups& fusions, Members members) {
  const std::optional<std::size_t> group = fusions.group_of(id);
  if (members == Members::attending) return group && fusions.all()[*group].spelling->fusing == target::Fusing::by_tools;
  return members == Members::all || !group;
}

bool must_keep_bits(const ir::Graph& graph, const Guards& guards, NodeId id) {
  return guards[graph[id].results.front().index()].is_exact();
}

/// For each node, the most region boundaries on a path from it to an output. Counting from the outputs puts a node
/// beside its earliest user, so that work on inputs lands in the region that needs it.
std::vector<std::size_t> stages(const GraphInfo& info, const std::vector<bool>& is_member, const Guards& guards,
                                const Partitioning& how) {
  const std::vector<bool> partly = how.at_nonlinear ? partly_used(info) : std::vector<bool>();
  const ir::Graph& graph = info.graph();
  std::vector<std::size_t> stage(graph.node_count());
  for (std::size_t at = info.order().size(); at-- > 0;) {
    const NodeId id = info.order()[at];
    const bool ends_region =
        !is_member[id.index()] || (how.at_nonlinear && !partly[id.index()] && !is_linear(info, id));
    for (const ValueId operand : graph[id].operands) {
      const NodeId producer = graph[operand].producer;
      if (!producer.valid()) continue;
      const bool crosses =
          (ends_region && !graph[producer].is_link) ||
          (is_member[id.index()] && must_keep_bits(graph, guards, id) != must_keep_bits(graph, guards, producer));
      stage[producer.index()] = std::max(stage[producer.index()], stage[id.index()] + (crosses ? 1 : 0));
    }
  }
  return stage;
}

}  // namespace

std::vector<Region> partition_graph(const GraphInfo& info, const FusedGroups& fusions, const Guards& guards,
                                    const Partitioning& how) {
  const ir::Graph& graph = info.graph();
  std::vector<NodeId> members;
  std::vector<bool> is_member(graph.node_count());
  for (const NodeId id : info.order()) {
    if (info.inferred(id) == nullptr || !info.is_run_time(id) || graph[id].operation.is("identity") ||
        !takes_part(id, fusions, how.members)) {
      continue;
    }
    members.push_back(id);
    is_member[id.index()] = true;
  }

  const std::vector<std::size_t> stage = stages(info, is_member, guards, how);
  UnionFind<> connected(graph.node_count());
  std::map<std::tuple<ValueId, std::size_t, bool, std::uint32_t>, NodeId> first_user_in_stage;
  for (const NodeId id : members) {
    for (const ValueId operand : graph[id].operands) {
      const NodeId producer = graph[operand].producer;
      if (producer.valid() && is_member[producer.index()] && stage[producer.index()] == stage[id.index()]) {
        connected.unite(producer.index(), id.index());
      } else if (graph[operand].type.rank() > 0 && info.users(operand).size() > 1) {
        // Users of one operand may have a product to share.
        connected.unite(
            first_user_in_stage
                .try_emplace({operand, stage[id.index()], must_keep_bits(graph, guards, id), graph[id].scope}, id)
                .first->second.index(),
            id.index());
      }
    }
  }

  std::vector<Region> regions;
  for (const Region& whole : connected.partition(members, [](NodeId id) { return id.index(); })) {
    for (std::size_t start = 0; start < whole.size(); start += how.most_nodes) {
      const std::span<const NodeId> run =
          std::span(whole).subspan(start, std::min(how.most_nodes, whole.size() - start));
      regions.emplace_back(run.begin(), run.end());
    }
  }
  return regions;
}

}  // namespace tautomer::optimize
