#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace tautomer::synth {

/// The processes that share one search. Each runs the same calls in the same order.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;
  /// Sends `outgoing[r]` to rank `r`, and returns what each rank sent here. Waits for all ranks.
  virtual std::vector<std::string> exchange(std::vector<std::string> outgoing) = 0;
};

/// This process alone.
std::unique_ptr<Cluster> single_process();

/// The ranks that an MPI launcher started, or else this process alone; MPI is initialized only under a launcher. Call
/// it once. Throws `Error` if several ranks were started but the library was built without MPI.
std::unique_ptr<Cluster> launched_cluster();

}  // namespace tautomer::synth
