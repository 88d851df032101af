#include "ranks.hpp"

#include <numeric>

namespace tautomer::synth {

std::vector<std::string> all_gather(Cluster& cluster, const std::string& bytes) {
  return cluster.exchange(std::vector(cluster.size(), bytes));
}

std::uint64_t sum_over(Cluster& cluster, std::uint64_t count) {
  const std::vector<std::uint64_t> counts = all_gather(cluster, std::vector{count});
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace tautomer::synth
