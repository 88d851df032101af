#include "open_sizes.hpp"

#include <algorithm>
#include <utility>

namespace tautomer::ir {
namespace {

/// Six sizes can be grouped in 203 ways. More of them in one term are all made equal.
constexpr std::size_t most_grouped = 6;
/// Bounds how often a file is read. Past this many, all are one size.
constexpr std::size_t most_open_sizes = 1024;

/// Every way to make some of `names` equal to earlier ones, the fewest first.
std::vector<Substitution> groupings(const std::vector<std::string>& names) {
  std::vector<Substitution> all(1);
  for (std::size_t at = 1; at < names.size(); ++at) {
    if (names.size() > most_grouped) {
      all.front().emplace(names[at], Size::named(names.front()));
      continue;
    }
    for (const Substitution& earlier : std::vector(all)) {
      for (const std::string& leader : std::span(names).first(at)) {
        if (!earlier.contains(leader)) all.emplace_back(earlier).emplace(names[at], Size::named(leader));
      }
    }
  }
  std::ranges::stable_sort(all, {}, [](const Substitution& grouping) { return grouping.size(); });
  return all;
}

}  // namespace

Size OpenSizes::next() {
  if (shares_all_) return Size::named("None");
  if (next_ == names_.size()) {
    std::string name = "None";
    while (!names_.empty() && text_.find(name) != std::string_view::npos)
      name = "None_" + std::to_string(++last_number_);
    names_.push_back(name);
  }
  return Size::named(names_[next_++]);
}

bool OpenSizes::share_all() { return !std::exchange(shares_all_, true) && names_.size() > 1; }

bool OpenSizes::share_to_fit(std::span<const Size> sizes, const std::function<bool(const Substitution&)>& fits) {
  if (shares_all_) return false;
  if (names_.size() > most_open_sizes) return share_all();
  std::vector<std::string> used;
  for (const Size& size : sizes) collect_names(size, used);
  std::vector<std::string> own;
  for (const std::string& name : names_) {
    if (std::erase(used, name) != 0) own.push_back(name);
  }
  for (const Substitution& grouping : groupings(own)) {
    if (grouping.empty() || !fits(grouping)) continue;
    for (std::string& name : names_) name = substitute(Size::named(name), grouping).as_symbol()->name();
    return true;
  }
  return false;
}

}  // namespace tautomer::ir
