#pragma once

#include <map>
#include <string>

#include "tautomer/target/kernels.hpp"

namespace tautomer::target {

/// How long a machine takes for each kind of work: the `tautomer-profile` format, which `tautomer calibrate` writes.
class Profile {
 public:
  /// The one that comes with the tool.
  static const Profile& shipped();
  /// Kernels that the file lacks are as in the shipped one. Throws an `Error` located in the file.
  static Profile read(const std::string& path);

  /// For the run-time to call any kernel.
  double seconds_per_node() const { return seconds_per_node_; }
  /// Within the kernel.
  double seconds(const KernelWork& work) const;

 private:
  void update(std::string_view text, const std::string& file);

  double seconds_per_node_ = 0;
  std::map<std::string, std::array<double, work_terms.size()>, std::less<>> kernels_;
};

}  // namespace tautomer::target
