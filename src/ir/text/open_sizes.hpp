#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::ir {

/// The names of the sizes that a `.tg` file writes as `None`. Each is a size of its own, unless a node needs it to
/// equal another. The file is read again whenever some are found equal.
class OpenSizes {
 public:
  /// No name that is made up occurs in `text`, which must outlive this.
  explicit OpenSizes(std::string_view text) : text_(text) {}

  void start_reading() { next_ = 0; }
  /// The size of the next `None` in the file. The first has that name.
  Size next();
  /// For a file that uses `None` as a name, in a range or a term. Returns whether that is news.
  bool share_all();
  /// Makes the fewest of `sizes` equal with which `fits` holds. Returns false if no such choice helps.
  bool share_to_fit(std::span<const Size> sizes, const std::function<bool(const Substitution&)>& fits);

 private:
  std::string_view text_;
  /// For each `None`, in order.
  std::vector<std::string> names_;
  std::size_t next_ = 0;
  std::size_t last_number_ = 1;
  bool shares_all_ = false;
};

}  // namespace tautomer::ir
