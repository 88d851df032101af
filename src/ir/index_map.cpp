#include "tautomer/ir/index_map.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tautomer::ir {
namespace {

AffineIndex counter(std::size_t loop) { return {{{loop, 1}}}; }

class IndexMapper {
 public:
  IndexMapper(std::span<const Step> program, const Step& step) : program_(program), step_(step) {}

  IndexMap operator()(const primitive::Operand& /*operand*/) const { return {}; }
  IndexMap operator()(const primitive::Number& /*number*/) const { return {}; }
  IndexMap operator()(const primitive::Sizes& /*sizes*/) const { return {}; }
  IndexMap operator()(const primitive::Positions& /*positions*/) const { return {}; }
  IndexMap operator()(const primitive::Map& /*map*/) const { return elementwise(); }
  IndexMap operator()(const primitive::Cast& /*cast*/) const { return elementwise(); }
  IndexMap operator()(const primitive::Broadcast& /*broadcast*/) const { return elementwise(); }
  IndexMap operator()(const primitive::Reshape& /*reshape*/) const { return only({Access::Kind::row_major}); }

  IndexMap operator()(const primitive::Permute& permute) const {
    Access access = in_order(0);
    for (std::size_t loop = 0; loop < rank(); ++loop) access.indices[permute.order[loop]] = counter(loop);
    return only(std::move(access));
  }

  IndexMap operator()(const primitive::Slice& slice) const {
    Access access{Access::Kind::sliced, in_order(0).indices, slice.axis};
    access.indices[slice.axis].offset = slice.start;
    return only(std::move(access));
  }

  IndexMap operator()(const primitive::Windows& windows) const {
    Access access = in_order(0);
    access.indices[windows.axis].terms = {{windows.axis, windows.stride}, {rank() - 1, windows.dilation}};
    return only(std::move(access));
  }

  IndexMap operator()(const primitive::Concat& concat) const {
    IndexMap map;
    Size start;
    for (std::size_t i = 0; i < step_.inputs.size(); ++i) {
      Access& access = map.inputs.emplace_back(Access{Access::Kind::partial, in_order(i).indices, concat.axis});
      access.indices[concat.axis].offset = -start;
      start += shape(i)[concat.axis];
    }
    return map;
  }

  /// The result has the data's leading axes, then those of the positions, then the data's others.
  IndexMap operator()(const primitive::Gather& gather) const {
    Access data{Access::Kind::indirect, in_order(0).indices, gather.axis};
    data.indices[gather.axis] = {};
    for (std::size_t axis = gather.axis + 1; axis < data.indices.size(); ++axis) {
      data.indices[axis] = counter(axis + shape(1).size() - 1);
    }
    return {{}, {std::move(data), in_order(1, gather.axis)}};
  }

  /// The last loop runs over the updates, of which a row of the result takes those that list it.
  IndexMap operator()(const primitive::Scatter& /*scatter*/) const {
    Access rows = in_order(2);
    rows.indices.front() = counter(rank());
    return {shape(1), {{Access::Kind::partial, in_order(0).indices, 0}, in_order(1, rank()), std::move(rows)}};
  }

  IndexMap operator()(const primitive::Reduce& reduce) const {
    IndexMap map = only({});
    for (std::size_t axis = 0; axis < shape(0).size(); ++axis) {
      const bool is_folded = std::ranges::binary_search(reduce.axes, axis);
      map.inputs[0].indices.push_back(counter(is_folded ? rank() + map.folded.size() : axis - map.folded.size()));
      if (is_folded) map.folded.push_back(shape(0)[axis]);
    }
    return map;
  }

  IndexMap operator()(const primitive::Contract& contract) const {
    IndexMap map;
    std::vector<std::size_t> loop_of;
    for (std::size_t label = 0; label < contract.sizes.size(); ++label) {
      const auto axis = static_cast<std::size_t>(std::ranges::find(contract.result, label) - contract.result.begin());
      loop_of.push_back(axis < rank() ? axis : rank() + map.folded.size());
      if (axis == rank()) map.folded.push_back(contract.sizes[label]);
    }
    for (std::size_t i = 0; i < step_.inputs.size(); ++i) {
      map.inputs.push_back(broadcasting(i, [&](std::size_t axis) { return loop_of[contract.inputs[i][axis]]; }));
    }
    return map;
  }

 private:
  std::size_t rank() const { return step_.type.rank(); }
  const Shape& shape(std::size_t input) const { return program_[step_.inputs[input].index()].type.shape; }

  static IndexMap only(Access access) {
    IndexMap map;
    map.inputs.push_back(std::move(access));
    return map;
  }

  /// Each axis follows the next loop, from `first_loop` on.
  Access in_order(std::size_t input, std::size_t first_loop = 0) const {
    Access access{.indices = std::vector<AffineIndex>(shape(input).size())};
    for (AffineIndex& index : access.indices) index = counter(first_loop++);
    return access;
  }

  /// Each axis follows `loop_of(axis)`, unless it has size 1.
  template <class LoopOf>
  Access broadcasting(std::size_t input, const LoopOf& loop_of) const {
    Access access{.indices = std::vector<AffineIndex>(shape(input).size())};
    for (std::size_t axis = 0; axis < access.indices.size(); ++axis) {
      if (shape(input)[axis] != 1) access.indices[axis] = counter(loop_of(axis));
    }
    return access;
  }

  IndexMap elementwise() const {
    IndexMap map;
    map.inputs.reserve(step_.inputs.size());
    for (std::size_t i = 0; i < step_.inputs.size(); ++i) {
      map.inputs.push_back(broadcasting(i, [&](std::size_t axis) { return axis + rank() - shape(i).size(); }));
    }
    return map;
  }

  std::span<const Step> program_;
  const Step& step_;
};

}  // namespace

IndexMap index_map(std::span<const Step> program, const Step& step) {
  return std::visit(IndexMapper(program, step), step.primitive);
}

std::vector<PartialProduct> left_to_right(std::span<const Labels> inputs, const Labels& result) {
  std::map<std::size_t, std::size_t> last_use;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const std::size_t label : inputs[i]) last_use[label] = i;
  }
  for (const std::size_t label : result) last_use[label] = inputs.size();
  std::vector<PartialProduct> products(inputs.size());
  std::set<std::size_t> open;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    open.insert(inputs[i].begin(), inputs[i].end());
    for (const std::size_t label : open)
      (last_use[label] == i ? products[i].summed : products[i].kept).push_back(label);
    for (const std::size_t label : products[i].summed) open.erase(label);
  }
  return products;
}

}  // namespace tautomer::ir
