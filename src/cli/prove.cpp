#include "tautomer/prove/prove.hpp"

#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "tautomer/api/identity.hpp"

namespace tautomer::cli {
namespace {

Exit run_prove(const api::IdentityText& text) {
  const rewrite::Identity identity = api::parse_identity(text);
  const prove::Verdict verdict = prove::prove(identity);
  print(prove::to_string(verdict, identity));
  if (verdict.outcome == prove::Outcome::undecided) return Exit::undecided;
  return verdict.outcome == prove::Outcome::proved ? Exit::yes : Exit::no;
}

}  // namespace

Command prove_command() {
  const auto flags = std::make_shared<api::IdentityText>();
  return {
      .name = "prove",
      .summary = "Prove an identity from the operators' definitions, or refute it",
      .example =
          "tautomer prove 'transpose(matmul(a, b))' 'matmul(transpose(b), transpose(a))' --shapes 'a=[m,k] b=[k,n]'",
      .arguments = {{"LHS", &flags->lhs, "TERM", "The left side", true},
                    {"RHS", &flags->rhs, "TERM", "The right side", true},
                    {"--shapes", &flags->shapes, "SHAPES", "The variables, as in 'a=[*B,m,k] b=[k,n+p] s=[]'", true},
                    {"--when", &flags->when, "CONDITION",
                     "Claim it only for such sizes and values, as in 'm < n and a > 0'"}},
      .run = [flags] { return run_prove(*flags); }};
}

}  // namespace tautomer::cli
