#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::loop {

using ir::Size;

/// An integer made of variables by adding, multiplying by a size, and dividing by one. It is kept as a sum of terms and
/// simplified by the variables' ranges, so `(64*i + j) // 64` is `i` if `j < 64`.
class Index {
 public:
  struct Atom {
    enum class Kind : std::uint8_t { variable, quotient, remainder };

    Kind kind = Kind::variable;
    std::string name;
    /// The variable runs from 0 to below this; or the divisor. Quotients round down.
    Size size;
    std::shared_ptr<const Index> dividend;
  };
  struct Term {
    Atom atom;
    Size factor;
  };

  Index(Size offset = {}) : offset_(std::move(offset)) {}
  Index(int offset) : offset_(offset) {}
  static Index variable(std::string name, Size extent);

  std::span<const Term> terms() const { return terms_; }
  const Size& offset() const { return offset_; }
  bool is_size() const { return terms_.empty(); }

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + b * Size(-1); }
  friend Index operator*(const Index& index, const Size& factor);
  /// The divisor is positive wherever the result is used.
  friend Index floor_div(const Index& index, const Size& divisor);
  friend Index floor_mod(const Index& index, const Size& divisor);
  friend bool operator==(const Index& a, const Index& b);

  static Index of(Atom atom);

 private:
  /// Turns `d*(x // d) + x % d` back into `x`.
  Index recombined() const;

  std::vector<Term> terms_;
  Size offset_;
};

using Substitution = std::map<std::string, Index, std::less<>>;
using VariableTest = std::function<bool(const std::string&)>;

Index substitute(const Index& index, const Substitution& substitution);
bool depends_on(const Index& index, const VariableTest& is_meant);
bool depends_on(const Index& index, const std::string& variable);
/// By how much the index grows with a variable. Nothing if that differs from step to step.
std::optional<Size> stride_of(const Index& index, const std::string& variable);

/// Both ends are included.
struct Interval {
  Index low;
  Index high;
};
/// Bounds over all values of some variables, in terms of the others. Nothing if a factor's sign is unknown.
std::optional<Interval> bounds(const Index& index, const VariableTest& varies);
/// False may also mean unknown. Named sizes are taken to be 0 or more.
bool is_nonnegative(const Index& index);

struct Less {
  Index left;
  Index right;

  /// It is 0 or more exactly where this holds.
  Index slack() const { return right - left - 1; }
  bool is_always() const { return is_nonnegative(slack()); }
  bool is_never() const { return is_nonnegative(left - right); }
  friend bool operator==(const Less&, const Less&) = default;
};
Less substitute(const Less& condition, const Substitution& substitution);

/// The row-major position of an element.
Index flatten(std::span<const Index> indices, std::span<const Size> shape);
std::vector<Index> unflatten(const Index& position, std::span<const Size> shape);

/// `values` has the variables and the named sizes.
std::int64_t evaluate(const Index& index, const ir::SizeValues& values);
/// A Python expression.
std::string to_string(const Index& index);

}  // namespace tautomer::loop
