#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/size.hpp"
#include "tautomer/ir/type.hpp"

namespace tautomer::ir {

/// The names of the sizes that a `.tg` file writes as `None`. Each is a size of its own, unless a node needs it to
/// equal another. The file is read again whenever some are found equal.
class OpenSizes {
 public:
  using Fits = std::function<bool(const Substitution&)>;

  /// No name that is made up is a name in `text`.
  explicit OpenSizes(std::string_view text);

  bool may_make_up(std::string_view name) const;
  void start_reading() { next_ = 0; }
  /// The size of the next `None` in the file. The first has that name.
  Size next();
  /// For a file that uses `None` as a name, in a range or a term. Returns whether that is news.
  bool share_all();
  bool has_several() const { return !shares_all_ && names_.size() > 1; }
  /// Makes those sizes of `shapes` equal that must be for `fits` to hold. Returns false if that does not help.
  bool share_to_fit(std::span<const Shape> shapes, const Fits& fits);

 private:
  std::set<std::string, std::less<>> taken_;
  /// For each `None`, in order.
  std::vector<std::string> names_;
  std::size_t next_ = 0;
  std::size_t last_number_ = 1;
  std::size_t readings_ = 0;
  bool shares_all_ = false;
};

}  // namespace tautomer::ir
