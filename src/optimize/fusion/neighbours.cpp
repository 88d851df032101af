#include "fusion/neighbours.hpp"

#include <algorithm>

namespace tautomer::optimize {
namespace {

/// No spelling of a fused operator is this large, and a walk in a dense graph must end.
constexpr std::size_t most_walked = 48;

template <class Next>
std::vector<ValueId> breadth_first(ValueId start, int depth, const Next& next) {
  std::vector found{start};
  const auto visit = [&](ValueId value) {
    if (found.size() < most_walked && std::ranges::count(found, value) == 0) found.push_back(value);
  };
  for (std::size_t at = 0; depth > 0 && at < found.size(); --depth) {
    for (const std::size_t end = found.size(); at < end; ++at) next(ValueId(found[at]), visit);
  }
  return found;
}

}  // namespace

Neighbours::Neighbours(const GraphInfo& info) : info_(info), graph_(info.graph()), positions_(graph_.node_count()) {
  for (std::size_t at = 0; at < info.order().size(); ++at) positions_[info.order()[at].index()] = at;
}

bool Neighbours::is(ValueId value, Names names) const {
  const ir::Node* node = info_.rewritable(value);
  return node != nullptr && info_.is_run_time(value) && std::ranges::count(names, node->operation.name()) != 0;
}

std::optional<double> Neighbours::scalar(ValueId value) const {
  const std::optional<ir::Tensor>& data = graph_[value].data;
  return data && data->element_count() == 1 && is_float(data->element()) ? std::optional(data->real_at(0))
                                                                         : std::nullopt;
}

std::optional<double> Neighbours::uniform(ValueId value) const {
  const std::optional<ir::Tensor>& data = graph_[value].data;
  if (!data || data->element_count() == 0 || !is_float(data->element())) return std::nullopt;
  for (std::size_t at = 1; at < data->element_count(); ++at) {
    if (data->real_at(at) != data->real_at(0)) return std::nullopt;
  }
  return data->real_at(0);
}

std::vector<ValueId> Neighbours::above(ValueId start, int depth, const Passes& passes) const {
  return breadth_first(start, depth, [&](ValueId value, const auto& visit) {
    if (!passes(value)) return;
    for (const ValueId operand : maker(value).operands) {
      if (info_.is_run_time(operand)) visit(operand);
    }
  });
}

std::vector<ValueId> Neighbours::below(ValueId start, int depth, const Passes& passes) const {
  return breadth_first(start, depth, [&](ValueId value, const auto& visit) {
    for (const NodeId user : info_.users(value).first(std::min(info_.users(value).size(), most_walked))) {
      if (info_.inferred(user) != nullptr && passes(graph_[user].results.front())) visit(graph_[user].results.front());
    }
  });
}

std::optional<std::vector<ValueId>> Neighbours::side_inputs(ValueId root, ValueId source, const Passes& passes) const {
  const NodeId first = graph_[source].producer;
  const auto is_between = [&](ValueId value) {
    return value != source && passes(value) && (!first.valid() || position(graph_[value].producer) > position(first));
  };
  std::vector<ValueId> cone = above(root, most_walked, is_between);
  std::erase_if(cone, std::not_fn(is_between));
  std::ranges::sort(cone, {}, [&](ValueId value) { return position(graph_[value].producer); });
  std::vector inside{source};
  std::vector<ValueId> others;
  const auto is_inside = [&](ValueId value) { return std::ranges::count(inside, value) != 0; };
  for (const ValueId value : cone) {
    if (std::ranges::none_of(maker(value).operands, is_inside)) continue;
    inside.push_back(value);
    for (const ValueId operand : maker(value).operands) {
      if (!is_inside(operand) && !scalar(operand) && std::ranges::count(others, operand) == 0)
        others.push_back(operand);
    }
  }
  return is_inside(root) ? std::optional(std::move(others)) : std::nullopt;
}

}  // namespace tautomer::optimize
