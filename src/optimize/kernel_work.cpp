#include "tautomer/optimize/kernel_work.hpp"

#include "analysis/time.hpp"
#include "tautomer/target/targets.hpp"

namespace tautomer::optimize {

std::vector<target::KernelWork> kernel_work(const ir::Graph& graph) {
  rewrite::Vocabulary vocabulary(graph.ranges);
  const GraphInfo info(graph, vocabulary);
  const target::Portable target(0);
  const Timer timer(target, info);
  std::vector<target::KernelWork> work;
  for (const NodeId id : info.order()) {
    if (info.is_run_time(id)) work.push_back(target::kernel_work(timer.sized_node(id, SizePoint())));
  }
  return work;
}

}  // namespace tautomer::optimize
