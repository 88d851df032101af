#include "tautomer/prove/prove.hpp"

#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "tautomer/rewrite/rule_file.hpp"

namespace tautomer::cli {
namespace {

struct ProveFlags {
  std::string lhs;
  std::string rhs;
  std::string shapes;
  std::string when = "true";
};

Exit run_prove(const ProveFlags& flags) {
  rewrite::Identity identity{.shapes = ir::parse_declarations(flags.shapes, {"--shapes", 1, 1})};
  identity.lhs = ir::parse_term(flags.lhs, identity.shapes, {"LHS", 1, 1});
  identity.rhs = ir::parse_term(flags.rhs, identity.shapes, {"RHS", 1, 1});
  identity.when = rewrite::parse_condition_on(identity.shapes, flags.when, {"--when", 1, 1});

  const prove::Verdict verdict = prove::prove(identity);
  print(prove::to_string(verdict, identity));
  if (verdict.outcome == prove::Outcome::undecided) return Exit::undecided;
  return verdict.outcome == prove::Outcome::proved ? Exit::yes : Exit::no;
}

}  // namespace

Command prove_command() {
  const auto flags = std::make_shared<ProveFlags>();
  return {
      .name = "prove",
      .summary = "Prove an identity from the operators' definitions, or refute it",
      .example =
          "tautomer prove 'transpose(matmul(a, b))' 'matmul(transpose(b), transpose(a))' --shapes 'a=[m,k] b=[k,n]'",
      .arguments = {{"LHS", &flags->lhs, "TERM", "The left side", true},
                    {"RHS", &flags->rhs, "TERM", "The right side", true},
                    {"--shapes", &flags->shapes, "SHAPES", "The variables, as in 'a=[*B,m,k] b=[k,n+p] s=[]'", true},
                    {"--when", &flags->when, "CONDITION", "Claim it only for such sizes, as in 'm < n and k == 2'"}},
      .run = [flags] { return run_prove(*flags); }};
}

}  // namespace tautomer::cli
