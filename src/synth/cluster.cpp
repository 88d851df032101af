#include "tautomer/synth/cluster.hpp"

#include <cstdlib>
#include <string_view>

#include "tautomer/support/error.hpp"

#ifdef TAUTOMER_MPI
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#endif

namespace tautomer::synth {
namespace {

class SingleProcess final : public Cluster {
 public:
  std::size_t rank() const override { return 0; }
  std::size_t size() const override { return 1; }
  std::vector<std::string> exchange(std::vector<std::string> outgoing) override { return outgoing; }
};

/// Launchers tell each rank in its environment how many there are.
bool launched_with_others() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(variable)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

#ifdef TAUTOMER_MPI

class MpiCluster final : public Cluster {
 public:
  MpiCluster() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  /// Finalizing waits for the others, who may be waiting for a rank that failed. A rank that ends without it makes the
  /// launcher end them all.
  ~MpiCluster() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
  std::size_t size() const override { return static_cast<std::size_t>(size_); }

  std::vector<std::string> exchange(std::vector<std::string> outgoing) override {
    std::vector<std::uint64_t> sent_sizes;
    sent_sizes.reserve(size());
    for (const std::string& bytes : outgoing) sent_sizes.push_back(bytes.size());
    std::vector<std::uint64_t> received_sizes(size());
    MPI_Alltoall(sent_sizes.data(), 1, MPI_UINT64_T, received_sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);

    std::vector<std::string> incoming(size());
    std::vector<MPI_Request> requests;
    for (int peer = 0; peer < size_; ++peer) {
      const auto index = static_cast<std::size_t>(peer);
      incoming[index].resize(received_sizes[index]);
      post(MPI_Irecv, incoming[index], peer, requests);
      post(MPI_Isend, outgoing[index], peer, requests);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return incoming;
  }

 private:
  /// In pieces, since MPI counts bytes in an int.
  template <class Transfer>
  static void post(Transfer transfer, std::string& bytes, int peer, std::vector<MPI_Request>& requests) {
    constexpr std::size_t piece = std::size_t{1} << 30U;
    for (std::size_t start = 0; start < bytes.size(); start += piece) {
      const int count = static_cast<int>(std::min(piece, bytes.size() - start));
      transfer(&bytes[start], count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests.emplace_back());
    }
  }

  int rank_ = 0;
  int size_ = 1;
};

#endif

}  // namespace

std::unique_ptr<Cluster> single_process() { return std::make_unique<SingleProcess>(); }

std::unique_ptr<Cluster> launched_cluster() {
  if (!launched_with_others()) return single_process();
#ifdef TAUTOMER_MPI
  return std::make_unique<MpiCluster>();
#else
  throw Error("this build cannot run on several ranks: configure it with -Dmpi=enabled");
#endif
}

}  // namespace tautomer::synth
