#include "elements.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "cells.hpp"
#include "infinities.hpp"
#include "tautomer/eval/scalar_kernels.hpp"
#include "tautomer/ir/index_map.hpp"

namespace tautomer::prove {
namespace {

namespace primitive = ir::primitive;
using ir::Function;
using ir::Size;

/// Reading an element recurses through the steps.
constexpr std::size_t max_steps = 500;

struct Element {
  Formula value = Algebra::zero();
  /// Where it is undefined; see `poles`.
  Formula poles = Algebra::zero();
  /// It is a polynomial in positions and sizes, which as an integer does not wrap.
  bool is_index = false;
  /// As in `Extended`.
  Formula above = Algebra::zero();
  Formula below = Algebra::zero();

  Extended extended() const { return {value, above, below}; }
};

/// For each variable, the one bound that the normal form knows of: its elements are that bound plus atoms of known
/// sign. No bound leads back to its variable.
std::vector<Assumption> chosen_bounds(const Claim& claim) {
  std::vector<Assumption> chosen(claim.variable_count);
  const auto leads_to = [&](std::size_t from, std::size_t to) {
    while (from != to && chosen[from].bound.index() == 1) from = std::get<1>(chosen[from].bound);
    return from == to;
  };
  for (Assumption one : claim.given) {
    const auto* other = std::get_if<std::size_t>(&one.bound);
    const auto is_taken = [&] {
      return chosen[one.variable].signs != Signs() && chosen[one.variable].bound != one.bound;
    };
    if (is_taken() && other != nullptr && claim.lhs[*other].type == claim.lhs[one.variable].type)
      one = {*other, -one.signs, one.variable};
    if (is_taken() || (other != nullptr && leads_to(*other, one.variable))) continue;
    one.signs = one.signs | chosen[one.variable].signs;
    chosen[one.variable] = one;
  }
  return chosen;
}

/// Writes an element of a program in index notation.
class ElementComparer {
 public:
  ElementComparer(const Claim& claim, std::span<const Size> facts)
      : claim_(claim), bounds_(chosen_bounds(claim)), cells_(algebra_, facts) {}

  Attempt compare() {
    if (std::max(claim_.lhs.size(), claim_.rhs.size()) > max_steps) return {};
    try {
      if (sides_agree()) return {true};
      // The first attempt has learnt where the variables' axes are cut, and how values came about.
      is_thorough_ = true;
      cells_.unroll_short_axes();
      for (int round = 0; round < 2; ++round) {
        const std::size_t known_cuts = cut_count_;
        read_.clear();
        if (sides_agree()) return {true};
        if (cut_count_ == known_cuts) break;
      }
    } catch (const GiveUp&) {
      return {false, cells_.wish()};
    }
    return {false, cells_.wish()};
  }

 private:
  bool sides_agree() {
    bool agree = true;
    cells_.for_each(claim_.lhs.back().type.shape, [&](const Cell& cell) {
      if (!agree && is_thorough_) return;
      const Element left = read(claim_.lhs, claim_.lhs.size() - 1, cell.indices);
      const Element right = read(claim_.rhs, claim_.rhs.size() - 1, cell.indices);
      const Formula difference = algebra_.subtract(left.value, right.value);
      agree = agree && left.poles == right.poles && vanishes(algebra_, algebra_.subtract(left.above, right.above)) &&
              vanishes(algebra_, algebra_.subtract(left.below, right.below)) &&
              vanishes(algebra_, without_denominators(algebra_, difference));
    });
    return agree;
  }

  Element read(const Program& program, std::size_t step, const Formulas& indices) {
    algebra_.spend(1);
    const auto key = std::pair(&program[step], indices);
    if (const auto found = read_.find(key); found != read_.end()) return found->second;
    const auto [map, is_new] = index_maps_.try_emplace(&program[step]);
    if (is_new) map->second = ir::index_map(program, program[step]);
    const Place place{program, program[step], map->second, indices};
    const Element element = std::visit([&](const auto& how) { return read(how, place); }, program[step].primitive);
    return read_[key] = element;
  }

  /// An element of a step's result.
  struct Place {
    const Program& program;
    const ir::Step& step;
    const ir::IndexMap& map;
    const Formulas& indices;

    const ir::Type& input(std::size_t i = 0) const { return program[step.inputs[i].index()].type; }
  };

  Element read_input(const Place& place, std::size_t i, const Formulas& indices) {
    return read(place.program, place.step.inputs[i].index(), indices);
  }

  /// Where input `i` is read, given the counters of the folded loops.
  Formulas input_indices(const Place& place, std::size_t i, const Formulas& folded = {}) {
    const std::size_t rank = place.indices.size();
    const auto counter = [&](std::size_t loop) { return loop < rank ? place.indices[loop] : folded[loop - rank]; };
    Formulas indices;
    for (const ir::AffineIndex& index : place.map.inputs[i].indices) {
      std::optional<Formula> sum;
      for (const auto& [loop, stride] : index.terms) {
        const Formula term = algebra_.scale(counter(loop), stride);
        sum = sum ? algebra_.add(*sum, term) : term;
      }
      const Formula moving = sum.value_or(Algebra::zero());
      indices.push_back(index.offset == 0 ? moving : shifted(algebra_, moving, index.offset));
    }
    return indices;
  }

  Element read_affine(const Place& place, std::size_t i, const Formulas& folded = {}) {
    return read_input(place, i, input_indices(place, i, folded));
  }

  /// The row-major index within the axes from `first` up to `end`.
  Formula flat_index(const Place& place, std::size_t first = 0, std::size_t end = ir::max_rank) {
    Formula flat = Algebra::zero();
    for (std::size_t axis = first; axis < std::min(end, place.indices.size()); ++axis) {
      flat = algebra_.add(algebra_.scale(flat, place.step.type.shape[axis]), place.indices[axis]);
    }
    return recombine(algebra_, flat);
  }

  Formula unite(Formula a, Formula b) { return support(algebra_, algebra_.add(a, b)); }

  /// `part` where `mask` is 1, and a defined 0 where it is 0.
  Element masked(const Element& part, Formula mask) {
    const auto kept = [&](Formula formula) {
      return part.poles == Algebra::zero() ? algebra_.multiply(mask, formula) : guarded(algebra_, mask, formula);
    };
    return {kept(part.value), algebra_.multiply(part.poles, mask), false, kept(part.above), kept(part.below)};
  }

  /// Of two masked elements, of which at most one is not 0.
  Element either(const Element& a, const Element& b) {
    return {algebra_.add(a.value, b.value), unite(a.poles, b.poles), false, algebra_.add(a.above, b.above),
            algebra_.add(a.below, b.below)};
  }

  Element compute(Function function, const Element& a, const Element& b, const Element& c = {}) {
    const auto [number, own_poles] = apply(algebra_, function, a.extended(), b.extended(), c.extended());
    const Element result{number.value, unite(unite(a.poles, b.poles), unite(c.poles, own_poles)), false, number.above,
                         number.below};
    const bool is_finite = a.extended().is_finite() && b.extended().is_finite();
    if (result.poles == Algebra::zero() && is_finite)
      remember_provenance(algebra_, result.value, function, a.value, b.value);
    return result;
  }

  /// The normal form is one of real numbers, and integers wrap and truncate.
  static void require_reals(const Place& place) {
    if (ir::is_integer(place.step.type.element)) throw GiveUp();
  }

  Element read(const primitive::Operand& /*unused*/, const Place& place) {
    const std::int64_t variable = &place.step - place.program.data();
    for (std::size_t axis = 0; axis < place.indices.size(); ++axis) {
      // A fold over a whole axis must be cut wherever another reads only a part of it.
      std::set<Size, ir::SizeOrder>& cuts = cuts_[{variable, axis}];
      const Bounds range = bounds(algebra_, place.indices[axis]);
      for (const Size& cut : {range.low, range.high + 1}) {
        if (cut != 0 && cut != place.step.type.shape[axis] && cuts.insert(cut).second) ++cut_count_;
      }
      for (const Size& cut : cuts) {
        if (is_thorough_) cells_.is_below(place.indices[axis], cut);
      }
    }
    const Formula value = element_of(static_cast<std::size_t>(variable), flat_index(place));
    return {place.step.type.element == ir::ElementType::boolean ? is_positive(algebra_, value) : value};
  }

  Formula element_of(std::size_t variable, Formula index) {
    const Assumption& known = bounds_[variable];
    const Formula excess =
        algebra_.atom(Kind::element, index, static_cast<std::int64_t>(variable), sign_code(known.signs));
    const auto* other = std::get_if<std::size_t>(&known.bound);
    if (other == nullptr) return algebra_.add(excess, number(algebra_, std::get<double>(known.bound)));
    return algebra_.add(excess, element_of(*other, claim_.lhs[*other].type.rank() == 0 ? Algebra::zero() : index));
  }

  Element read(const primitive::Number& constant, const Place& /*unused*/) {
    if (std::isinf(constant.value))
      return constant.value > 0 ? Element{.above = Algebra::one()} : Element{.below = Algebra::one()};
    return {.value = number(algebra_, constant.value), .is_index = true};
  }

  Element read(const primitive::Sizes& sizes, const Place& place) {
    if (place.step.type.element == ir::ElementType::boolean) throw GiveUp();
    if (place.step.type.element != ir::ElementType::i64) require_reals(place);
    for (std::size_t i = 0; i < sizes.values.size(); ++i) {
      const std::optional<bool> here = cells_.is_below(flat_index(place), static_cast<std::int64_t>(i + 1));
      if (!here) break;
      if (*here) return {.value = algebra_.constant(sizes.values[i]), .is_index = true};
    }
    throw GiveUp();
  }

  Element read(const primitive::Map& map, const Place& place) {
    std::array<Element, 3> in;
    for (std::size_t i = 0; i < place.step.inputs.size(); ++i) in.at(i) = read_affine(place, i);
    auto& [a, b, c] = in;
    if (place.step.type.element == ir::ElementType::i64 && is_ring_operation(map.function) &&
        std::ranges::all_of(std::span(in).first(place.step.inputs.size()), &Element::is_index)) {
      return {.value = apply(algebra_, map.function, a.value, b.value, c.value), .is_index = true};
    }
    if (map.function != Function::select) require_reals(place);
    if (map.function == Function::select && b.poles != c.poles) {
      Element chosen = either(masked(b, is_positive(algebra_, a.value)), masked(c, is_zero(algebra_, a.value)));
      chosen.poles = unite(chosen.poles, a.poles);
      return chosen;
    }
    return compute(map.function, a, b, c);
  }

  Element read(const primitive::Cast& /*unused*/, const Place& place) {
    const Element input = read_input(place, 0, place.indices);
    const ir::ElementType from = place.input().element;
    const ir::ElementType to = place.step.type.element;
    if (from == to || from == ir::ElementType::boolean || to == ir::ElementType::f64) return input;
    if (!input.extended().is_finite()) throw GiveUp();
    if (to == ir::ElementType::boolean) {
      return {algebra_.subtract(Algebra::one(), is_zero(algebra_, input.value)), input.poles};
    }
    const Formula value = algebra_.atom(Kind::cast, input.value, static_cast<std::int64_t>(to));
    return {value, ir::is_integer(to) ? unite(input.poles, algebra_.atom(Kind::is_stray, value)) : input.poles};
  }

  /// Folds `body`, which maps a cell of `extents` to an element.
  template <class Body>
  Element fold(ir::Fold how, const ir::Shape& extents, const Body& body) {
    for (const Size& extent : extents) {
      if (extent != 0 && cells_.decide(extent - 1) != true) throw GiveUp();
    }
    std::optional<Element> total;
    cells_.for_each(extents, [&](const Cell& cell) {
      const Element each = body(cell.indices);
      const auto [number, own_poles] = fold_over(algebra_, how, cell.variables, each.extended(), huge_);
      const Element part{number.value, unite(sum_over(algebra_, cell.variables, each.poles), own_poles), false,
                         number.above, number.below};
      if (how != ir::Fold::prod && part.poles == Algebra::zero() && each.extended().is_finite()) {
        algebra_.remember(part.value, {Provenance::Step::fold, each.value, each.value});
      }
      total = total ? compute(eval::function_of(how), *total, part) : part;
    });
    return total.value_or(Element{how == ir::Fold::prod ? Algebra::one() : Algebra::zero()});
  }

  Element read(const primitive::Reduce& reduce, const Place& place) {
    require_reals(place);
    return fold(reduce.fold, place.map.folded, [&](const Formulas& folded) { return read_affine(place, 0, folded); });
  }

  Element read(const primitive::Contract& /*unused*/, const Place& place) {
    require_reals(place);
    return fold(ir::Fold::sum, place.map.folded, [&](const Formulas& folded) {
      Element product{Algebra::one()};
      for (std::size_t i = 0; i < place.step.inputs.size(); ++i) {
        product = compute(Function::mul, product, read_affine(place, i, folded));
      }
      return product;
    });
  }

  /// `Permute`, `Broadcast`, `Slice` and `Windows`.
  template <class Movement>
  Element read(const Movement& /*unused*/, const Place& place) {
    return read_affine(place, 0);
  }

  /// Takes each run of axes apart from the others, where both shapes have one of the same size.
  Element read(const primitive::Reshape& /*unused*/, const Place& place) {
    const ir::Shape& shape = place.input().shape;
    std::vector<Size> leading{1};
    for (const Size& size : place.step.type.shape) leading.push_back(leading.back() * size);
    Formulas indices(shape.size(), Algebra::zero());
    Size count = 1;
    auto from = leading.begin();
    for (std::size_t first = 0, last = 0; last < shape.size(); ++last) {
      count *= shape[last];
      const auto to = std::find(from, leading.end(), count);
      if (to == leading.end()) continue;
      Formula flat = flat_index(place, from - leading.begin(), to - leading.begin());
      for (std::size_t axis = last; axis > first; --axis) {
        if (cells_.decide(shape[axis] - 1) != true) throw GiveUp();
        const Division division = divide_index(algebra_, flat, shape[axis]);
        cells_.ask_to_factor(division.unresolved, shape[axis]);
        indices[axis] = division.remainder;
        flat = division.quotient;
      }
      indices[first] = flat;
      first = last + 1;
      from = to;
    }
    return read_input(place, 0, indices);
  }

  /// Where no cut of the cell tells which input holds the element, each input is masked by whether it does.
  Element read(const primitive::Concat& concat, const Place& place) {
    Element total;
    bool is_masked = false;
    for (std::size_t i = 0; i < place.step.inputs.size(); ++i) {
      const Formulas indices = input_indices(place, i);
      const Formula index = indices[concat.axis];
      const Size& length = place.input(i).shape[concat.axis];
      if (!is_masked) {
        const std::optional<bool> here = i + 1 == place.step.inputs.size() ? true : cells_.is_below(index, length);
        if (here == true) return read_input(place, i, indices);
        is_masked = !here.has_value();
      }
      if (const Formula mask = is_masked ? is_within(algebra_, index, length) : Algebra::zero();
          mask != Algebra::zero()) {
        total = either(total, masked(read_input(place, i, indices), mask));
      }
    }
    return total;
  }

  static Element read(const primitive::Positions& /*unused*/, const Place& place) {
    return {.value = place.indices[0], .is_index = true};
  }
  static Element read(const primitive::Scatter& /*unused*/, const Place& /*unused*/) { throw GiveUp(); }

  bool is_linear_index(Formula value) const {
    return std::ranges::all_of(algebra_.terms(value), [&](const Part& term) {
      return term.weight.denominator() == 1 &&
             (term.formula == Algebra::one() || is_index_atom(algebra_[term.formula].kind));
    });
  }

  Element read(const primitive::Gather& gather, const Place& place) {
    Element pick = read_affine(place, 1);
    const Size& length = place.input().shape[gather.axis];
    if (cells_.decide(length - 1) != true) throw GiveUp();

    if (pick.is_index) cells_.ask_to_unroll_mirrored(pick.value);
    const bool is_known = algebra_.as_constant(pick.value) || (pick.is_index && is_linear_index(pick.value));
    const auto fits = [&](Formula at) { return is_within(algebra_, at, length) == Algebra::one(); };
    Formula index = !is_known || fits(pick.value) ? pick.value : shifted(algebra_, pick.value, length);
    if (!is_known || !fits(index)) {
      index = algebra_.atom(Kind::lookup, pick.value, 0, length);
      pick.poles = unite(pick.poles, algebra_.atom(Kind::is_stray, index));
    }
    Formulas indices = input_indices(place, 0);
    indices[gather.axis] = index;
    const Element picked = read_input(place, 0, indices);
    return {picked.value, unite(picked.poles, pick.poles), false, picked.above, picked.below};
  }

  const Claim& claim_;
  std::vector<Assumption> bounds_;
  Algebra algebra_;
  Cells cells_;
  Formula huge_ = algebra_.fresh_slack();
  std::map<std::pair<const ir::Step*, Formulas>, Element> read_;
  std::map<const ir::Step*, ir::IndexMap> index_maps_;
  /// For a variable and an axis, where the parts that were read begin and end.
  std::map<std::pair<std::int64_t, std::size_t>, std::set<Size, ir::SizeOrder>> cuts_;
  std::size_t cut_count_ = 0;
  bool is_thorough_ = false;
};

}  // namespace

Attempt compare_elements(const Claim& claim, std::span<const Size> facts) {
  return ElementComparer(claim, facts).compare();
}

}  // namespace tautomer::prove
