#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tautomer/synth/cluster.hpp"

// Data shared between ranks.
namespace tautomer::synth {

/// What each rank passed, in the order of ranks.
std::vector<std::string> all_gather(Cluster& cluster, const std::string& bytes);

/// The total of `count` over all ranks.
std::uint64_t sum_over(Cluster& cluster, std::uint64_t count);

/// Ranks and checkpoints share plain records in the machine's own layout.
template <class Record>
  requires std::has_unique_object_representations_v<Record>
void pack(std::span<const Record> records, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(records.data()), records.size_bytes());
}

template <class Record>
  requires std::has_unique_object_representations_v<Record>
void unpack(std::string_view bytes, std::vector<Record>& records) {
  const std::size_t count = bytes.size() / sizeof(Record);
  if (count == 0) return;
  records.resize(records.size() + count);
  std::memcpy(static_cast<void*>(&records[records.size() - count]), bytes.data(), count * sizeof(Record));
}

/// The records of all ranks, in the order of ranks.
template <class Record>
std::vector<Record> all_gather(Cluster& cluster, std::vector<Record> records) {
  if (cluster.size() == 1) return records;
  std::string bytes;
  pack<Record>(records, bytes);
  records.clear();
  for (const std::string& part : all_gather(cluster, bytes)) unpack(part, records);
  return records;
}

}  // namespace tautomer::synth
