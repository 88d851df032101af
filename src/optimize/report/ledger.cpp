#include "report/ledger.hpp"

#include <map>
#include <set>

#include "tautomer/support/error.hpp"

namespace tautomer::optimize {

Ledger::Ledger(const GraphInfo& info, Report& report)
    : report_(report), original_count_(info.graph().node_count()), states_(states_in(info)) {
  report_.side_savings.emplace();
}

std::vector<Ledger::State> Ledger::states_in(const GraphInfo& info) {
  std::vector states(info.graph().node_count(), State::dead);
  for (const NodeId id : info.order()) states[id.index()] = info.is_run_time(id) ? State::runs : State::known;
  return states;
}

template <class AccountOf>
void Ledger::record(const GraphInfo& info, const AccountOf& account_of) try {
  const std::vector<State> now = states_in(info);
  std::vector<State> earlier = std::exchange(states_, now);
  earlier.resize(now.size(), State::dead);
  if (!report_.side_savings) return;
  // Summed at the end, since adding polynomials one by one is quadratic.
  std::map<Work*, std::pair<std::vector<ir::Size>, std::vector<ir::Size>>> terms;
  for (std::size_t index = 0; index < now.size(); ++index) {
    if (now[index] == earlier[index]) continue;
    const NodeId id(index);
    Work& account = account_of(id, earlier[index], now[index]);
    // What a rewrite leaves to be folded was never a node of the user's.
    const auto is_counted = [&](State state) {
      return info.graph()[id].charged && (state == State::runs || (state == State::known && index < original_count_));
    };
    account.operators += (is_counted(earlier[index]) ? 1 : 0) - (is_counted(now[index]) ? 1 : 0);
    if (earlier[index] != State::runs && now[index] != State::runs) continue;
    const Work work = work_of(info, id);
    const int sign = earlier[index] == State::runs ? 1 : -1;
    terms[&account].first.push_back(work.flops * sign);
    terms[&account].second.push_back(work.bytes * sign);
  }
  for (const auto& [account, sizes] : terms) {
    account->flops += merge_instances(ir::sum_of(sizes.first));
    account->bytes += merge_instances(ir::sum_of(sizes.second));
  }
} catch (const Overflow&) {
  report_.side_savings.reset();
}

void Ledger::record_clean_up(const GraphInfo& info) {
  const ir::Graph& graph = info.graph();
  record(info, [&](NodeId id, State earlier, State now) -> Work& {
    SideSavings& savings = *report_.side_savings;
    if (earlier == State::known || now == State::known) return savings.folded;
    if (earlier == State::dead) return savings.merged;
    for (const ValueId result : graph[id].results) {
      const ValueId stand_in = graph.resolve(result);
      if (stand_in != result) return graph[stand_in].data ? savings.folded : savings.merged;
    }
    return savings.dead;
  });
}

void Ledger::record_rewrites(const GraphInfo& info, std::span<const NodeId> removed) try {
  const std::set<NodeId> claimed(removed.begin(), removed.end());
  Work rewritten;
  record(info, [&](NodeId id, State, State now) -> Work& {
    return now == State::dead && !claimed.contains(id) ? report_.side_savings->dead : rewritten;
  });
  if (!report_.side_savings) return;
  // Each rewrite is costed alone, so that two of them may both count a node, or neither.
  for (; rewrites_seen_ < report_.applied.size(); ++rewrites_seen_) {
    const Rewrite& rewrite = report_.applied[rewrites_seen_];
    rewritten.flops += rewrite.after.flops - rewrite.before.flops;
    rewritten.bytes += rewrite.after.bytes - rewrite.before.bytes;
  }
  report_.side_savings->dead.flops += rewritten.flops;
  report_.side_savings->dead.bytes += rewritten.bytes;
} catch (const Overflow&) {
  report_.side_savings.reset();
}

void Ledger::record_dispatch(const GraphInfo& info) {
  record(info, [&](NodeId, State, State) -> Work& { return report_.side_savings->dispatched; });
}

}  // namespace tautomer::optimize
