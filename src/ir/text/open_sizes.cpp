#include "open_sizes.hpp"

#include <algorithm>
#include <utility>

#include "tautomer/ir/term.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::ir {
namespace {

using Block = std::vector<std::string>;

constexpr std::string_view made_up_stem = "None_";
/// Bounds how often a file is read. Past this many readings, all are one size.
constexpr std::size_t most_readings = 1024;
/// Enough for every way to split twelve names. Larger blocks are also split by axis.
constexpr std::size_t most_subsets = 4096;

/// Each name becomes the first of its block.
Substitution to_leaders(const std::vector<Block>& blocks) {
  Substitution equal;
  for (const Block& block : blocks) {
    for (const std::string& name : std::span(block).subspan(1)) equal.emplace(name, Size::named(block.front()));
  }
  return equal;
}

/// The names that `shapes` have at each distance from their ends.
std::vector<Block> by_axis(std::span<const Shape> shapes) {
  std::vector<Block> axes;
  for (const Shape& shape : shapes) {
    axes.resize(std::max(axes.size(), shape.size()));
    for (std::size_t back = 0; back < shape.size(); ++back) collect_names(shape[shape.size() - 1 - back], axes[back]);
  }
  return axes;
}

/// Splits one of `blocks` in two, if the node still fits then.
bool split_block(std::vector<Block>& blocks, std::size_t index, const std::vector<Block>& axes,
                 const OpenSizes::Fits& fits) {
  const Block whole = blocks[index];
  const auto parts = [&](const std::vector<bool>& is_taken) {
    std::vector<Block> finer = blocks;
    finer[index].clear();
    finer.emplace_back();
    for (std::size_t at = 0; at < whole.size(); ++at) (is_taken[at] ? finer.back() : finer[index]).push_back(whole[at]);
    if (finer[index].empty() || finer.back().empty() || !fits(to_leaders(finer))) return false;
    blocks = std::move(finer);
    return true;
  };
  std::vector<bool> is_taken(whole.size());
  for (const Block& axis : axes) {
    for (std::size_t at = 0; at < whole.size(); ++at) is_taken[at] = std::ranges::count(axis, whole[at]) != 0;
    if (parts(is_taken)) return true;
  }
  std::size_t tried = 0;
  for (std::size_t count = 1; 2 * count <= whole.size() && tried < most_subsets; ++count) {
    for (std::size_t at = 0; at < whole.size(); ++at) is_taken[at] = at < count;
    do {
      if (parts(is_taken)) return true;
    } while (++tried < most_subsets && std::prev_permutation(is_taken.begin(), is_taken.end()));
  }
  return false;
}

}  // namespace

OpenSizes::OpenSizes(std::string_view text) {
  for (std::size_t at = text.find(made_up_stem); at != std::string_view::npos; at = text.find(made_up_stem, at + 1))
    taken_.emplace(text.substr(at, text.find_first_not_of("0123456789", at + made_up_stem.size()) - at));
}

bool OpenSizes::may_make_up(std::string_view name) const {
  return name.starts_with(made_up_stem) && to_number<std::size_t>(name.substr(made_up_stem.size())) &&
         !taken_.contains(name);
}

Size OpenSizes::next() {
  if (shares_all_) return Size::named("None");
  if (next_ == names_.size()) {
    std::string name = "None";
    while (!names_.empty() && !may_make_up(name)) name = std::string(made_up_stem) + std::to_string(++last_number_);
    names_.push_back(name);
  }
  return Size::named(names_[next_++]);
}

bool OpenSizes::share_all() { return !std::exchange(shares_all_, true) && names_.size() > 1; }

bool OpenSizes::share_to_fit(std::span<const Shape> shapes, const Fits& fits) {
  const std::vector<Block> axes = by_axis(shapes);
  std::set<std::string> used;
  for (const Block& axis : axes) used.insert(axis.begin(), axis.end());
  std::vector<Block> blocks(1);
  for (const std::string& name : names_) {
    if (used.erase(name) != 0) blocks.front().push_back(name);
  }
  if (blocks.front().size() < 2 || !fits(to_leaders(blocks))) return false;
  if (++readings_ > most_readings) return share_all();
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    while (split_block(blocks, index, axes, fits)) {
    }
  }
  const Substitution equal = to_leaders(blocks);
  for (std::string& name : names_) name = substitute(Size::named(name), equal).as_symbol()->name();
  return !equal.empty();
}

std::vector<std::string> made_up_sizes(const Graph& graph, std::string_view text) {
  const OpenSizes open_sizes(text);
  std::vector<std::string> names = input_size_names(graph);
  std::erase_if(names, [&](const std::string& name) { return !open_sizes.may_make_up(name); });
  return names;
}

}  // namespace tautomer::ir
