#include "rules/contraction/network.hpp"

#include <algorithm>

namespace tautomer::optimize {

LabelGroup LabelTable::fresh(const ir::Size& size) {
  if (size == 1) return {};
  sizes_.push_back(size);
  parts_.emplace_back();
  return {sizes_.size() - 1};
}

LabelGroup LabelTable::resolved(const LabelGroup& group) const {
  LabelGroup result;
  for (const Label label : group) {
    const LabelGroup parts = parts_[label].empty() ? LabelGroup{label} : resolved(parts_[label]);
    result.insert(result.end(), parts.begin(), parts.end());
  }
  return result;
}

AxisLabels LabelTable::resolved(const AxisLabels& layout) const {
  AxisLabels result;
  for (const LabelGroup& group : layout) result.push_back(resolved(group));
  return result;
}

std::optional<AxisLabels> LabelTable::regroup(const AxisLabels& layout, const ir::Shape& shape) {
  LabelGroup labels = resolved(flattened(layout));
  std::size_t next = 0;
  AxisLabels result;
  for (ir::Size missing : shape) {
    LabelGroup& group = result.emplace_back();
    while (missing != 1) {
      if (next == labels.size() || missing == 0) return std::nullopt;
      const Label label = labels[next];
      if (const std::optional<ir::Size> rest = exact_quotient(missing, size(label))) {
        group.push_back(labels[next++]);
        missing = *rest;
      } else if (const std::optional<ir::Size> inner = exact_quotient(size(label), missing)) {
        const LabelGroup parts{fresh(missing).front(), fresh(*inner).front()};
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

ir::Size LabelTable::size(const LabelGroup& group) const {
  ir::Size total = 1;
  for (const Label label : group) total *= sizes_[label];
  return total;
}

ir::Shape LabelTable::shape(const AxisLabels& layout) const {
  ir::Shape result;
  for (const LabelGroup& group : layout) result.push_back(size(group));
  return result;
}

LabelGroup flattened(const AxisLabels& layout) {
  LabelGroup all;
  for (const LabelGroup& group : layout) all.insert(all.end(), group.begin(), group.end());
  return all;
}

LabelGroup labels_of(const std::vector<Factor>& factors) {
  LabelGroup all;
  for (const Factor& factor : factors) {
    for (const Label label : flattened(factor.layout)) all.push_back(label);
  }
  return all;
}

bool contains(const LabelGroup& group, Label label) { return std::ranges::find(group, label) != group.end(); }

}  // namespace tautomer::optimize
