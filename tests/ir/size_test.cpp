#include "tautomer/ir/ranges.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/support/random.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::ir;

namespace {

Size size(const std::string& text) { return parse_size(text, {"size"}); }

Size random_size(Random& random, int depth, bool with_functions) {
  if (depth == 0)
    return random.below(3) == 0 ? Size(random.between(-6, 9)) : Size::named(std::string(1, "abc"[random.below(3)]));
  const Size left = random_size(random, depth - 1, with_functions);
  const Size right = random_size(random, depth - 1, with_functions);
  switch (random.below(with_functions ? 6 : 3)) {
    case 0: return left + right;
    case 1: return left - right;
    case 2: return left * right;
    case 3: return minimum(left, right);
    case 4: return maximum(left, right);
    default: return floor_div(left, random.between(2, 4));
  }
}

/// The least value of `polynomial` over a box of a, b and c.
std::int64_t least_value(const Size& polynomial, const Ranges& box) {
  std::int64_t least = INT64_MAX;
  const auto values = [&](const char* name) {
    std::vector<std::int64_t> all;
    for (std::int64_t value = box.of(name).low; value <= box.of(name).high.value_or(12); ++value) all.push_back(value);
    return all;
  };
  for (const std::int64_t a : values("a")) {
    for (const std::int64_t b : values("b")) {
      for (const std::int64_t c : values("c"))
        least = std::min(least, evaluate(polynomial, {{"a", a}, {"b", b}, {"c", c}}));
    }
  }
  return least;
}

Ranges random_box(Random& random, bool may_be_open) {
  Ranges box;
  for (const char* name : {"a", "b", "c"}) {
    const std::int64_t low = random.between(0, 3);
    box.declared[name] = {
        low, may_be_open && random.below(3) == 0 ? std::nullopt : std::optional(low + random.between(0, 4))};
  }
  return box;
}

}  // namespace

TEST_CASE("sizes have one normal form") {
  CHECK(size("(m + n)*(m - n)") == size("m**2 - n*n"));
  CHECK(size("(2*n + 4)//2") == size("n + 2"));
  CHECK(size("((n + 1)//2 + 1)//2") == size("(n + 3)//4"));
  CHECK(size("min(n, n + 1)") == size("n"));
  CHECK(to_factored_string(size("2*m*n*k + 2*m*n*p")) == "2*m*n*(k + p)");
  CHECK(exact_quotient(size("m*m - 1"), size("m + 1")) == size("m - 1"));
  CHECK_FALSE(exact_quotient(size("m*n + 1"), size("m")));
}

TEST_CASE("size arithmetic refuses to overflow or explode") {
  CHECK_ERROR(size("4611686018427387904*2"), "too large");
  CHECK_ERROR(size("n//0"), "divided by zero");
  CHECK_ERROR(size("((a+b+c+d+e+f+g+h)**8)**8"), "too complex");
}

TEST_CASE("a product divides by each of its factors") {
  Random random(4);
  for (int trial = 0; trial < 500; ++trial) {
    const Size a = random_size(random, 3, true);
    const Size b = random_size(random, trial % 3, true);
    CAPTURE(to_string(a * b));
    if (b != 0) CHECK(exact_quotient(a * b, b) == a);
    if (!b.is_constant()) CHECK_FALSE(exact_quotient(a * b + 1, b));
  }
}

TEST_CASE("a size reads back from its text") {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Size written = random_size(random, 3, true);
    CAPTURE(to_string(written));
    CHECK(size(to_string(written)) == written);
    CHECK(size(to_factored_string(written)) == written);
  }
}

TEST_CASE("what is proved not negative never is, and simplifying keeps every value") {
  Random random(2);
  int proved = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const Ranges box = random_box(random, true);
    const Size drawn = random_size(random, 3, true);
    CAPTURE(to_string(drawn));
    const std::int64_t least = least_value(drawn, box);
    CHECK_FALSE(provably_nonnegative(drawn - least - 1, box));
    proved += provably_nonnegative(drawn - least, box) ? 1 : 0;
    const Size change = simplify(drawn, box) - drawn;
    CHECK(least_value(change, box) == 0);
    CHECK(least_value(-change, box) == 0);
  }
  CHECK(proved > 300);
}

TEST_CASE("signs of polynomials over small boxes are decided exactly") {
  Random random(3);
  for (int trial = 0; trial < 400; ++trial) {
    const Ranges box = random_box(random, false);
    const Size drawn = random_size(random, 2, false);
    CAPTURE(to_string(drawn));
    CHECK(provably_nonnegative(drawn - least_value(drawn, box), box));
  }
}

TEST_CASE("unbounded sizes are decided by slopes") {
  const Ranges from_one{.default_low = 1};
  CHECK(provably_at_most(size("96*r"), size("1024*r + 1024"), from_one));
  CHECK_FALSE(provably_at_most(size("96*b*r"), size("1024*r + 1024*b"), from_one));
  CHECK(provably_at_most(size("96*b*r"), size("1024*r + 1024*b"), {{{"r", {1, 8}}}, 1}));
  CHECK(provably_at_most(size("4*(h//2)*(w//2)"), size("h*w"), from_one));
  CHECK(to_string(Condition{reduced_less(size("2*m*k + 2*m*n + 6"), size("2*m*k + 2*m*p + 6"))}) == "n < p");
}
