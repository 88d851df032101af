#include "generalize.hpp"

#include "identity_text.hpp"
#include "naming.hpp"
#include "testing.hpp"

namespace tautomer::synth {
namespace {

using testing::identity;

rewrite::Rule rule_of(const Identity& claim) { return make_rule(normalized(claim), rewrite::Proof::all_sizes); }

std::string general_shapes(const std::string& shapes, const std::string& lhs, const std::string& rhs) {
  return to_string(rule_of(generalize(normalized(identity(shapes, lhs, rhs)), 3)).identity.shapes);
}

std::vector<std::string> wide_shapes(const std::string& shapes, const std::string& lhs, const std::string& rhs) {
  std::vector<std::string> found;
  for (const Identity& wide : widen(normalized(identity(shapes, lhs, rhs)))) found.push_back(to_string(wide.shapes));
  return found;
}

TEST_CASE("shared subterms, constants and repeated variables become variables") {
  CHECK(general_shapes("a=[m,n] c=[n,k]", "matmul(matmul(a, c), transpose(c))", "matmul(a, matmul(c, transpose(c)))") ==
        "a=[m,n] b=[n,k] c=[k,p]");
  CHECK(general_shapes("a=[n,n]", "mul(matmul(a, a), -1)", "matmul(a, mul(a, -1))") == "a=[m,n] b=[n,k] c=[]");
  CHECK(general_shapes("a=[n]", "relu(relu(a))", "relu(a)") == "a=[m]");
}

TEST_CASE("sizes that agree by coincidence are told apart, and needed ones are not") {
  CHECK(general_shapes("a=[m,n] b=[m,n]", "slice(concat(a, b, axis=0), axis=0, start=m, stop=2*m)", "b") ==
        "a=[m,n] b=[k,n]");
  CHECK(general_shapes("a=[2*m]", "slice(relu(a), axis=0, start=0, stop=m)",
                       "relu(slice(a, axis=0, start=0, stop=m))") == "a=[m+n]");
  CHECK(general_shapes("a=[m*n,1]", "transpose(relu(a))", "relu(transpose(a))") == "a=[m,n]");
  CHECK(general_shapes("a=[1,n]", "mean(a, axis=0)", "sum(a, axis=0)") == "a=[1,m]");
  CHECK(general_shapes("a=[m,n] b=[m,n]", "mean(concat(a, b, axis=0), axis=0)", "mean(concat(b, a, axis=0), axis=0)") ==
        "a=[m,n] b=[k,n]");
}

TEST_CASE("rules are widened to a batch, and to activations of any rank") {
  using Texts = std::vector<std::string>;
  CHECK(wide_shapes("a=[m,n] v=[n]", "add(a, v)", "add(v, a)") == Texts{"a=[*B] v=[*B]"});
  CHECK(wide_shapes("a=[B,n]", "relu(max(a, axis=1))", "max(relu(a), axis=1)") == Texts{"a=[*B,n]"});
  CHECK(wide_shapes("a=[m,n]", "transpose(transpose(a, perm=[1,0]), perm=[1,0])", "a") == Texts{"a=[*B,m,n]"});
  CHECK(wide_shapes("a=[m,k] b=[k,n] c=[n,p]", "matmul(matmul(a, b), c)", "matmul(a, matmul(b, c))") ==
        Texts{"a=[*B,m,k] b=[*B,k,n] c=[*B,n,p]", "a=[*B,k] b=[k,n] c=[n,p]"});
}

TEST_CASE("a rule's name does not depend on its spelling") {
  const rewrite::Rule one =
      rule_of(identity("a=[m,k] b=[k,n] c=[n,p]", "matmul(matmul(a, b), c)", "matmul(a, matmul(b, c))"));
  const rewrite::Rule two =
      rule_of(identity("z=[t,u] y=[s,t] x=[r,s]", "matmul(x, matmul(y, z))", "matmul(matmul(x, y), z)"));
  CHECK(one.name == two.name);

  CHECK(one.direction == rewrite::Direction::conditional);
}

TEST_CASE("names say what a rule does, and what sets it apart from its like") {
  rewrite::RuleSet rules = {rule_of(identity("a=[*B] b=[*B]", "add(a, b)", "add(b, a)")),
                            rule_of(identity("a=[m,n]", "relu(max(a, axis=-1))", "max(relu(a), axis=-1)")),
                            rule_of(identity("a=[m]", "relu(max(a, axis=-1))", "max(relu(a), axis=-1)"))};
  assign_names(rules);
  CHECK(rules[0].name == "add-comm");
  CHECK(rules[1].name == "max-commutes-with-relu/matrix");
  CHECK(rules[2].name == "max-commutes-with-relu/vector");
}

TEST_CASE("axes, permutations and the numbers of attributes become variables as far as they are proved") {
  const auto text = [](const Identity& one) { return to_string(rule_of(with_declared_sizes(one)).identity.lhs); };
  CHECK(text(for_any_axis(identity("a=[m,n]", "max(relu(a), axis=0)", "relu(max(a, axis=0))"))) ==
        "max(relu(a), axis=len(A))");
  const auto permuted = for_any_permutation(
      identity("a=[m,n,k]", "transpose(relu(a), perm=[1,2,0])", "relu(transpose(a, perm=[1,2,0]))"));
  REQUIRE(permuted);
  CHECK(to_string(rule_of(*permuted).identity.shapes) == "a=[*B] x=perm(B)");
  CHECK(text(for_any_attribute(identity("a=[m,n] g=[n]", "mul(rms_norm(a, 1), g)", "rms_norm(a, g)"))) ==
        "mul(rms_norm(a, 1, epsilon=z), b)");
}

}  // namespace
}  // namespace tautomer::synth
