#include "exchange.hpp"

#include "ranks.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/text.hpp"

// A message is one digit for the outcome, the rules as JSON if there are any, and a NUL. All ranks run one program, so
// they agree on the digits.
namespace tautomer::synth {
namespace {

std::string encode_result(const ConjectureResult& result) {
  const std::string rules = result.rules.empty() ? "" : rewrite::write_rules_json(result.rules);
  return static_cast<char>('0' + static_cast<int>(result.outcome)) + rules + '\0';
}

ConjectureResult decode_result(std::string_view message, const ir::OperatorTable& operators) {
  ConjectureResult result{static_cast<ConjectureResult::Outcome>(message.front() - '0')};
  if (message.size() > 1) result.rules = rewrite::parse_rules_json(message.substr(1), "new rules", operators);
  return result;
}

}  // namespace

std::vector<ConjectureResult> test_across_ranks(Cluster& cluster, const ir::OperatorTable& operators, std::size_t count,
                                                const std::function<ConjectureResult(std::size_t)>& test) {
  const std::size_t ranks = cluster.size();
  std::vector<std::string> own((count + ranks - 1 - cluster.rank()) / ranks);
  parallel_for(own.size(), [&](std::size_t turn) { own[turn] = encode_result(test((turn * ranks) + cluster.rank())); });
  std::string sent;
  for (const std::string& message : own) sent += message;

  const std::vector<std::string> received = all_gather(cluster, sent);
  std::vector<std::vector<std::string_view>> by_rank;
  for (const std::string& messages : received) by_rank.push_back(split(messages, '\0'));
  std::vector<ConjectureResult> results(count);
  parallel_for(count, [&](std::size_t index) {
    results[index] = decode_result(by_rank[index % ranks][index / ranks], operators);
  });
  return results;
}

}  // namespace tautomer::synth
