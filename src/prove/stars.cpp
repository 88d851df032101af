#include "stars.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "permutations.hpp"

namespace tautomer::prove {
namespace {

namespace primitive = ir::primitive;

/// The work doubles with each starred name.
constexpr std::size_t max_stars = 4;

/// Describes a program with the axes of one starred name merged into one. Two programs with the same description
/// compute the same, if the merged axis has the same length.
class BlockDescription {
 public:
  BlockDescription(const Program& program, ir::Shape block) : program_(program), block_(std::move(block)) {}

  /// Empty if a step treats the block's axes differently from one another.
  std::optional<std::vector<ir::Size>> describe() {
    for (const ir::Step& step : program_) {
      step_ = &step;
      write(step.primitive.index());
      write(step.inputs.size());
      for (const ir::StepId input : step.inputs) write(input.index());
      write_shape(step.type.shape);
      std::visit([this](const auto& primitive) { add(primitive); }, step.primitive);
      if (!is_uniform_) return std::nullopt;
    }
    return std::move(text_);
  }

 private:
  void write(std::size_t number) { text_.emplace_back(static_cast<std::int64_t>(number)); }
  void require(bool condition) { is_uniform_ = is_uniform_ && condition; }
  const ir::Shape& input_shape(std::size_t i = 0) const { return program_[step_->inputs[i].index()].type.shape; }
  /// Whether an axis belongs to the block, and is not its first.
  bool follows(const ir::Size& size) const { return std::find(block_.begin() + 1, block_.end(), size) != block_.end(); }
  std::size_t merged_axis(const ir::Shape& shape, std::size_t axis) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(std::span(shape).first(axis), [&](const ir::Size& size) { return !follows(size); }));
  }

  void write_shape(const ir::Shape& shape) {
    write(merged_axis(shape, shape.size()));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      require(!follows(shape[axis]));
      if (shape[axis] != block_[0]) {
        text_.push_back(shape[axis]);
        continue;
      }
      const auto rest = std::span(shape).subspan(axis);
      require(rest.size() >= block_.size() && std::ranges::equal(rest.first(block_.size()), block_));
      text_.push_back(ir::product(block_));
      axis += block_.size() - 1;
    }
  }

  /// An axis that a step cuts or joins.
  void write_single_axis(std::size_t axis) {
    require(block_.size() == 1 || std::ranges::count(block_, input_shape()[axis]) == 0);
    write(merged_axis(input_shape(), axis));
  }

  /// Axes of the input, among which each of the block must come right after the one before it.
  void write_axes(const ir::Axes& axes) {
    const ir::Shape& shape = input_shape();
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] + 1 < shape.size() && follows(shape[axes[i] + 1])) {
        require(i + 1 < axes.size() && axes[i + 1] == axes[i] + 1);
      }
      if (follows(shape[axes[i]])) {
        require(i > 0 && axes[i - 1] + 1 == axes[i]);
      } else {
        write(merged_axis(shape, axes[i]));
      }
    }
  }

  /// Broadcasting aligns the last axes, so each axis of an input must meet the same place of the merged result.
  void write_alignment() {
    const ir::Shape& result = step_->type.shape;
    for (std::size_t i = 0; i < step_->inputs.size(); ++i) {
      const ir::Shape& shape = input_shape(i);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != 1 && !follows(shape[axis])) write(merged_axis(result, axis + result.size() - shape.size()));
      }
    }
  }

  void add(const primitive::Contract& contract) {
    std::map<std::size_t, std::size_t> predecessor;
    std::map<std::size_t, std::size_t> successor;
    std::map<std::size_t, std::size_t> renumbered;
    const auto write_labels = [&](const ir::Labels& labels, const ir::Shape& shape) {
      for (std::size_t axis = 0; axis < labels.size(); ++axis) {
        if (follows(shape[axis])) {
          require(axis > 0 && predecessor.emplace(labels[axis], labels[axis - 1]).first->second == labels[axis - 1] &&
                  successor.emplace(labels[axis - 1], labels[axis]).first->second == labels[axis]);
        } else if (shape[axis] != 1) {
          write(renumbered.emplace(labels[axis], renumbered.size()).first->second);
        }
      }
    };
    for (std::size_t i = 0; i < contract.inputs.size(); ++i) write_labels(contract.inputs[i], input_shape(i));
    write_labels(contract.result, step_->type.shape);
  }

  void add(const primitive::Number& number) { write(std::bit_cast<std::size_t>(number.value)); }
  void add(const primitive::Sizes& sizes) { text_.insert(text_.end(), sizes.values.begin(), sizes.values.end()); }
  void add(const primitive::Map& map) {
    write(static_cast<std::size_t>(map.function));
    write_alignment();
  }
  void add(const primitive::Broadcast& /*unused*/) { write_alignment(); }
  void add(const primitive::Reduce& reduce) {
    write(static_cast<std::size_t>(reduce.fold));
    write_axes(reduce.axes);
  }
  void add(const primitive::Permute& permute) { write_axes(permute.order); }
  void add(const primitive::Slice& slice) {
    write_single_axis(slice.axis);
    text_.push_back(slice.start);
  }
  void add(const primitive::Concat& concat) { write_single_axis(concat.axis); }
  void add(const primitive::Gather& gather) { write_single_axis(gather.axis); }
  void add(const primitive::Windows& windows) {
    write_single_axis(windows.axis);
    text_.insert(text_.end(), {windows.stride, windows.dilation});
  }
  void add(const primitive::Cast& /*unused*/) { write(static_cast<std::size_t>(step_->type.element)); }
  void add(const primitive::Positions& /*unused*/) { require(false); }
  void add(const primitive::Scatter& /*unused*/) { require(false); }
  void add(const primitive::Operand& /*unused*/) {}
  void add(const primitive::Reshape& /*unused*/) {}

  const Program& program_;
  ir::Shape block_;
  const ir::Step* step_ = nullptr;
  std::vector<ir::Size> text_;
  bool is_uniform_ = true;
};

/// Whether `wide`, in which `star` has several axes, is `narrow`, in which it has one, with that axis split up.
bool is_widening(const Claim& narrow, const Claim& wide, const std::string& star) {
  const ir::Shape& block = wide.stars.at(star);
  const ir::Substitution to_product{{block[0].as_symbol()->name(), ir::product(block)}};
  const auto agree = [&](const Program& one, const Program& many) {
    const auto description = BlockDescription(many, block).describe();
    return description && description == BlockDescription(substitute(one, to_product), {ir::product(block)}).describe();
  };
  return agree(narrow.lhs, wide.lhs) && agree(narrow.rhs, wide.rhs);
}

}  // namespace

std::optional<std::vector<Claim>> claims_for_all_ranks(const rewrite::Identity& identity) {
  const std::vector<std::string> stars = ir::starred_names(identity.shapes);
  if (stars.size() > max_stars || !permutes_alike(identity)) return std::nullopt;
  std::vector<Claim> claims;
  for (std::size_t present = 0; present < (std::size_t{1} << stars.size()); ++present) {
    std::vector<std::size_t> ranks;
    for (std::size_t star = 0; star < stars.size(); ++star) ranks.push_back((present >> star) & 1U);
    claims.push_back(make_claim(identity, ranks));
    for (std::size_t star = 0; star < stars.size(); ++star) {
      if (ranks[star] == 0) continue;
      // An axis that an attribute names either keeps its place relative to the block, or moves at every step.
      for (ranks[star] = 3; ranks[star] > 1; --ranks[star]) {
        if (!is_widening(claims.back(), make_claim(identity, ranks), stars[star])) return std::nullopt;
      }
    }
  }
  return claims;
}

std::vector<std::vector<std::size_t>> rank_choices(const rewrite::Identity& identity) {
  const std::size_t stars = ir::starred_names(identity.shapes).size();
  if (stars == 0) return {{}};
  std::size_t most = 3;
  for (const ir::Declaration& variable : identity.shapes) most = std::max(most, variable.shape.size() + 1);
  most = std::min<std::size_t>(most, 8);

  std::vector<std::vector<std::size_t>> choices;
  const auto add = [&](const std::vector<std::size_t>& ranks) {
    if (std::ranges::count(choices, ranks) == 0) choices.push_back(ranks);
  };
  for (std::size_t rank = 0; rank <= most; ++rank) {
    if (rank <= 2) add(std::vector(stars, rank));
    for (std::size_t star = 0; star < std::min(stars, max_stars); ++star) {
      for (const std::size_t others : {0U, 1U}) {
        std::vector ranks(stars, others);
        ranks[star] = rank;
        add(ranks);
      }
    }
  }
  return choices;
}

std::vector<std::vector<std::size_t>> all_rank_choices(const rewrite::Identity& identity, std::size_t most) {
  const std::size_t stars = ir::starred_names(identity.shapes).size();
  if (stars > max_stars) return {};
  std::vector<std::vector<std::size_t>> choices{std::vector<std::size_t>(stars)};
  for (std::size_t star = 0; star < stars; ++star) {
    for (std::vector<std::size_t> ranks : std::vector(choices)) {
      while (ranks[star]++ < most) choices.push_back(ranks);
    }
  }
  return choices;
}

}  // namespace tautomer::prove
