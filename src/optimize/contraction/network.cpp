#include "network.hpp"

#include <algorithm>

namespace tautomer::optimize {

Group LabelTable::fresh(const ir::Size& size) {
  if (size == 1) return {};
  sizes_.push_back(size);
  parts_.emplace_back();
  return {sizes_.size() - 1};
}

Group LabelTable::resolved(const Group& group) const {
  Group result;
  for (const Label label : group) {
    const Group parts = parts_[label].empty() ? Group{label} : resolved(parts_[label]);
    result.insert(result.end(), parts.begin(), parts.end());
  }
  return result;
}

Layout LabelTable::resolved(const Layout& layout) const {
  Layout result;
  for (const Group& group : layout) result.push_back(resolved(group));
  return result;
}

std::optional<Layout> LabelTable::regroup(const Layout& layout, const ir::Shape& shape) {
  Group labels = resolved(flattened(layout));
  std::size_t next = 0;
  Layout result;
  for (ir::Size missing : shape) {
    Group& group = result.emplace_back();
    while (missing != 1) {
      if (next == labels.size() || missing == 0) return std::nullopt;
      const Label label = labels[next];
      if (const std::optional<ir::Size> rest = exact_quotient(missing, size(label))) {
        group.push_back(labels[next++]);
        missing = *rest;
      } else if (const std::optional<ir::Size> inner = exact_quotient(size(label), missing)) {
        const Group parts{fresh(missing).front(), fresh(*inner).front()};
        parts_[label] = parts;
        group.push_back(parts.front());
        labels[next] = parts.back();
        missing = 1;
      } else {
        return std::nullopt;
      }
    }
  }
  return next == labels.size() ? std::optional(std::move(result)) : std::nullopt;
}

ir::Size LabelTable::size(const Group& group) const {
  ir::Size total = 1;
  for (const Label label : group) total *= sizes_[label];
  return total;
}

ir::Shape LabelTable::shape(const Layout& layout) const {
  ir::Shape result;
  for (const Group& group : layout) result.push_back(size(group));
  return result;
}

Group flattened(const Layout& layout) {
  Group all;
  for (const Group& group : layout) all.insert(all.end(), group.begin(), group.end());
  return all;
}

bool contains(const Group& group, Label label) { return std::ranges::find(group, label) != group.end(); }

}  // namespace tautomer::optimize
