#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "search/trial.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::optimize {

/// How the elements of one input are drawn.
struct Draw {
  enum class Kind : std::uint8_t {
    mixed,        ///< From (-2, 2), times `number`.
    contracting,  ///< The same, so small that a chain of products does not overflow.
    positive,
    offset,    ///< `number`, and a little more or less.
    binary,    ///< 0 or 1.
    constant,  ///< `number`.
    special,   ///< One of the special values, the next number to it, or else mixed.
    near,      ///< At and around the elements of `centre`, times `number`.
  };

  Kind kind = Kind::mixed;
  double number = 1;
  const ir::Tensor* centre = nullptr;
};

/// One way to fill all inputs of a trial.
struct Probe {
  /// For messages: "on ..."
  std::string_view name;
  /// By input.
  std::vector<Draw> draws;
};

/// Makes inputs for a trial, of the kinds that real models get and that show a change in rounding.
class Prober {
 public:
  /// `range_ends` are values at which the inputs' producers saturate. `trial` must outlive it.
  Prober(const Trial& trial, std::span<const double> range_ends);

  /// Every input drawn alike.
  Probe uniform(std::string_view name, Draw draw) const;
  /// Those that suit the trial, the most telling first.
  std::vector<Probe> hard_probes() const;
  /// In the order of the trial's inputs. The same probe gives the same values.
  std::vector<ir::Tensor> inputs(const Probe& probe, const ir::SizeValues& sizes) const;

 private:
  Probe masks(std::uint64_t seed) const;
  void add_probes_near_constants(std::vector<Probe>& probes) const;
  void add_opposite_scales(std::vector<Probe>& probes) const;
  double real(const Draw& draw, double centre, double inner, ir::ElementType element, Random& random) const;

  const ir::Graph& graph_;
  std::vector<double> special_;
};

}  // namespace tautomer::optimize
