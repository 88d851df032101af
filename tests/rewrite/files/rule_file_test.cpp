#include "tautomer/rewrite/rule_file.hpp"

#include "tautomer/rewrite/rule_export.hpp"
#include "tautomer/support/file.hpp"
#include "testing.hpp"

namespace tautomer::rewrite {
namespace {

constexpr std::string_view sample = R"(version 1
# A comment.
shapes a=[*B,m,k] b=[k,n] c=[n,p]
  unused=[q]

matmul-assoc: matmul(matmul(a, b), c)  # Another.

  <=> matmul(a, matmul(b, c))
scaled: mul(b, q) => mul(q, b) when k < n
"odd: #name": einsum(x, equation="ii->i") => einsum(transpose(x), equation="ii->i") when n != 2 for x=[n,n]
)";

RuleSet parse_one(std::string_view members) {
  return parse_rules_json("{\"format\": \"tautomer-rules\", \"version\": 1, \"rules\": [\n\n{\"name\": \"r\", " +
                              std::string(members) + "}]}",
                          "f.json");
}

}  // namespace

TEST_CASE("a text rule keeps the variables that it needs") {
  const RuleSet rules = parse_rules_text(sample, "f.tr");
  REQUIRE(rules.size() == 3);
  CHECK(rules[0].place == "f.tr:6");
  CHECK(rules[0].identity.shapes == ir::parse_declarations("a=[*B,m,k] b=[k,n] c=[n,p]", {}));
  CHECK(rules[1].identity.shapes == ir::parse_declarations("b=[k,n] unused=[q]", {}));
  CHECK(to_string(rules[1].identity.when) == "k < n");
  CHECK(rules[2].name == "odd: #name");
}

TEST_CASE("both formats read back what they write") {
  RuleSet rules = with_directions(parse_rules_text(sample, "f.tr"));
  rules[0].proof = Proof::bounded;
  const RuleSet from_json = parse_rules_json(write_rules_json(rules), "f.json");
  const RuleSet from_text = parse_rules_text(write_rules_text(rules), "f.tr");
  CHECK(write_rules_json(from_json) == write_rules_json(rules));
  CHECK(from_json[0].proof == Proof::bounded);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    CHECK(from_json.at(i).identity == rules[i].identity);
    CHECK(from_text.at(i).identity == rules[i].identity);
    CHECK(from_text.at(i).name == rules[i].name);
  }
}

TEST_CASE("errors in a text file have a line and a column") {
  const auto parse = [](const std::string& text) { return parse_rules_text("shapes a=[m]\n" + text, "f.tr"); };
  CHECK_ERROR(parse("r: relu(a)\n  => relu(b)"), "f.tr:3:11");
  CHECK_ERROR(parse("r: relu(a) = a"), "f.tr:2:1: the rule has no '=>'");
  CHECK_ERROR(parse("r: relu(a => a"), "f.tr:2:");
  CHECK_ERROR(parse("r: relu(a) =>"), "f.tr:2:");
  CHECK_ERROR(parse("r: neg(a) => a when n < 2"), "f.tr:2:21: no shape has a size 'n'");
  CHECK_ERROR(parse("r: neg(a)\n=> a"), "f.tr:2:1");
  CHECK_ERROR(parse("r: neg(a) => a\nr: abs(a) => a"), "f.tr:3: the rule at f.tr:2 is also named 'r'");
  CHECK_ERROR(parse("version 3"), "version 3 of the rule format is newer");
  CHECK_ERROR(parse_rules_text("r: neg(a) => a", "f.tr"), "has no shapes");
}

TEST_CASE("errors in a JSON file name the line, the rule and the member") {
  CHECK(parse_one(R"("shapes": "a=[m]", "lhs": "a", "rhs": "a")")[0].place == "f.json:3");
  CHECK_ERROR(parse_one(R"("shapes": "a=[m]", "lhs": "a", "rhs": "b")"), "f.json:3: rule 'r': rhs:1:1");
  CHECK_ERROR(parse_one(R"("shapes": "a=[m]", "lhs": "a")"), "'rhs' is missing");
  CHECK_ERROR(parse_one(R"("whem": "m < 2")"), "did you mean 'when'");
  CHECK_ERROR(parse_one(R"("shapes": 3)"), "'shapes' must be a string");
  CHECK_ERROR(parse_rules_json("[]", "f.json"), "f.json: not a rule set");
  CHECK_ERROR(parse_rules_json(R"({"format": "tautomer-rules", "version": 7})", "f.json"), "version 7");
}

TEST_CASE("a set is a built-in name or a file of either format") {
  const testing::TempFolder folder;
  write_file(folder / "text", sample);
  write_file(folder / "json", write_rules_json(load_rules(folder / "text")));
  CHECK(load_rules(folder / "json").size() == 3);
  CHECK_NOTHROW(load_rules("core"));
  CHECK_ERROR(load_rules("synthesised"), "did you mean 'synthesized'");
}

}  // namespace tautomer::rewrite
