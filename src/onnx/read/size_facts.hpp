#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "file/schema.hpp"
#include "tautomer/ir/operator.hpp"
#include "tautomer/ir/ranges.hpp"
#include "tautomer/support/union_find.hpp"

namespace tautomer::onnx {

/// What nodes enforce of sizes. A run-time does not hold two input axes of one name to be equal, so each starts as an
/// instance of its own. A subgraph may not run, so it has its own instances of outer sizes too. A fact about a value
/// comes from its users, so it takes effect in the next pass over the model.
class SizeFacts {
 public:
  /// Stands for a scope in every pass. Null is the main graph.
  using Place = const ::onnx::GraphProto*;

  /// Starts a pass, and returns whether the last one found anything new.
  bool start_pass();
  /// Says where the nodes that follow lie.
  void move_to(Place place) { place_ = place; }

  /// The size of the next input axis that is called `name`.
  ir::Size input_size(const std::string& name);
  /// The size of an axis that nothing before the value `name` decides. It is named after `maker`.
  ir::Size result_size(std::string_view name, std::size_t axis, std::string_view maker);
  bool is_of_result(const ir::Symbol& symbol) const;
  /// A size of the parent scope, as the subgraph at `place` sees it.
  ir::Size inside(const ir::Size& outer, Place place);
  /// The other way; empty if it depends on a size that arises in the subgraph.
  std::optional<ir::Size> outside(const ir::Size& inner, Place place) const;
  /// `outside` for every instance in a subgraph.
  std::map<ir::Symbol, ir::Size> outer_sizes() const;

  /// For sizes that a node combines. Returns whether they differ at most in one pair of instances, and notes that if
  /// so.
  bool equate(const ir::Size& a, const ir::Size& b);
  /// For an operation that does not fit its operands: notes the fewest instances that must be equal for it to fit.
  void equate_to_fit(const ir::Operation& operation, std::span<const ir::Type> operands);
  /// Notes that a node fails unless the two are equal.
  void require_equal(const ir::Size& a, const ir::Size& b);
  /// Notes that a node fails unless `size` is at least 1.
  void require_positive(const ir::Size& size, const ir::Ranges& ranges);

  /// Whether nodes need each name in it to be positive, which the ranges do not say of a single instance.
  bool is_positive(const ir::Size& size) const;
  /// `promised`, narrowed by what is known.
  ir::Ranges narrowed(ir::Ranges promised) const;
  /// Whether the nodes at `place` need anything of sizes.
  bool constrains(Place place) const { return constraining_.contains(place); }

 private:
  struct Instance {
    Place place = nullptr;
    /// Empty for one that arises at `place`.
    std::optional<ir::Symbol> outer;
    /// What it is known to equal. That has only sizes which arise earlier.
    std::optional<ir::Size> value;
    std::int64_t low = 0;
  };
  struct Name {
    std::vector<Instance> instances;
    UnionFind<std::uint32_t> equal;
    /// In this pass: how many input axes have it, or else when it arose, counted from 1.
    std::uint32_t uses = 0;
    std::size_t arose = 0;
  };
  /// Some instances of each of some names.
  using Instances = std::map<std::string, std::vector<std::uint32_t>>;

  static std::uint32_t add_instance(Name& name, Instance instance);
  /// With all that is known put in.
  ir::Size settled(const ir::Symbol& symbol) const;
  /// Null unless it belongs to the current scope.
  Instance* own_instance(const ir::Symbol& symbol);
  void learn(bool is_new);
  bool has_arisen(const ir::Size& size) const;
  static void collect(const ir::Size& size, Instances& instances);
  /// Leaves each instance once, and only the names with two or more.
  static void keep_distinct(Instances& instances);
  /// Whether `size` has at most `most` of `instances`, and changes with each of them. `h*w` may equal `h'*w'` though no
  /// factor does, and so may `n//2` and `n'//2`, or `b*n` and `b*n'` if `b` can be 0.
  bool determines(const ir::Size& size, const Instances& instances, std::size_t most) const;
  static bool fits_if_equal(const ir::Operation& operation, std::span<const ir::Type> operands, const Instances& equal);
  void unite(const Instances& instances);

  std::map<std::string, Name> names_;
  std::map<std::pair<std::string, std::size_t>, std::string> result_names_;
  std::map<std::pair<Place, ir::Symbol>, std::uint32_t> inner_instances_;
  std::set<Place> constraining_;
  Place place_ = nullptr;

  std::size_t arisen_ = 0;
  bool has_instances_ = false;
  bool has_news_ = false;
};

}  // namespace tautomer::onnx
