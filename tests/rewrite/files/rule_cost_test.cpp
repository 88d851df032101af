#include "tautomer/rewrite/rule_cost.hpp"

#include "tautomer/rewrite/rule_export.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "testing.hpp"

namespace tautomer::rewrite {
namespace {

Rule directed(const std::string& text) { return direct_by_cost(parse_rules_text("r: " + text, "f.tr").at(0)); }
ir::Size size(std::string_view text) { return ir::parse_size(text, {}); }

}  // namespace

TEST_CASE("a rule whose cheaper side depends on sizes carries the condition") {
  const Rule rule = directed("matmul(matmul(a, b), c) => matmul(a, matmul(b, c)) for a=[*B,m,k] b=[k,n] c=[n,p]");
  CHECK(rule.lhs_flops == size("2*B*m*n*(k + p)"));
  CHECK(rule.rhs_flops == size("2*k*p*(B*m + n)"));
  CHECK(rule.direction == Direction::conditional);
  CHECK(rule.cheaper_when == ir::parse_condition("k*p*(B*m + n) < B*m*n*(k + p)", {}));
}

TEST_CASE("the better side goes on the right") {
  const Rule rule = directed("mul(sum(a, axis=0), v) => sum(mul(a, v), axis=0) for a=[m,n] v=[n]");
  CHECK(rule.direction == Direction::forward);
  CHECK(to_string(rule.identity.lhs) == "sum(mul(a, v), axis=0)");
  CHECK(to_string(directed("a => transpose(transpose(a)) for a=[m,n]").identity.rhs) == "a");
  CHECK(directed("add(a, b) => add(b, a) for a=[m] b=[m]").direction == Direction::both);
}

TEST_CASE("a repeated subterm counts once, and one without variables is free") {
  const Rule rule =
      directed("mul(relu(a), relu(a)) => add(mul(a, relu(a)), neg(broadcast_to(0, shape=[m]))) for a=[m]");
  CHECK(rule.lhs_flops == size("3*m"));
  CHECK(rule.rhs_flops == size("2*m"));
}

TEST_CASE("a starred name may stand for no axes") {
  CHECK(directed("add(add(a, v), v) => add(a, mul(neg(v), -2)) for a=[*B,n] v=[n]").direction ==
        Direction::conditional);
  CHECK_FALSE(directed("relu(sum(a, axis=0)) => relu(sum(a, axis=0)) for a=[*B,n]").direction.has_value());
}

TEST_CASE("a directed export lowers the cost at every size, and lists what it drops") {
  const Export exported = export_rules(parse_rules_text(R"(
shapes a=[m,k] b=[k,n] c=[n,p] v=[k]
assoc: matmul(matmul(a, b), c) <=> matmul(a, matmul(b, c))
commute: add(a, v) <=> add(v, a)
hoist: sum(mul(a, v), axis=0) => mul(sum(a, axis=0), v)
)",
                                                        "f.tr"),
                                       ExportFormat::json, true);
  const RuleSet rules = parse_rules_json(exported.text, "f.json");
  REQUIRE(rules.size() == 3);
  CHECK(rules[1].name == "assoc-reversed");
  CHECK(rules[1].identity.when == ir::parse_condition("m*n*(k + p) < k*p*(m + n)", {}));
  CHECK(to_string(rules[2].identity.when) == "1 < m");
  REQUIRE(exported.omitted.size() == 1);
  CHECK(exported.omitted[0].name == "commute");
}

}  // namespace tautomer::rewrite
