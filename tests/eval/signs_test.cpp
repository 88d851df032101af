#include "tautomer/ir/signs.hpp"

#include <algorithm>
#include <cmath>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/random.hpp"
#include "testing.hpp"

namespace tautomer::eval {
namespace {

std::vector<ir::Operation> plain_operations() {
  std::vector<ir::Operation> operations;
  for (const ir::Operator* op : ir::builtin_operators().all()) {
    if (op->min_operands > 0 && std::ranges::none_of(op->attributes, &ir::AttributeSpec::required))
      operations.emplace_back(*op);
  }
  for (const char* to : {"bool", "u8", "i8", "f16", "f64"})
    operations.push_back(ir::Operation("cast", {{"to", std::string(to)}}));
  return operations;
}

/// Throws an `Error` if the operation is undefined on the operands drawn.
void check_signs(const ir::Operation& operation, Random& random) {
  const bool is_whole = random.below(2) == 0;
  const ir::ElementType element = is_whole ? ir::ElementType::i8 : ir::ElementType::f32;
  const std::vector<double> magnitudes =
      is_whole ? std::vector{0.0, 1.0, 3.0, 100.0} : std::vector{0.0, 1e-30, 0.5, 3.0};
  const std::int64_t length = random.between(0, 2);
  std::vector<ir::Tensor> operands;
  std::vector<ir::Type> types;
  std::vector<ir::Signs> known;
  while (operands.size() < operation.op().min_operands) {
    const double value = magnitudes[random.below(magnitudes.size())] * (random.below(2) == 0 ? 1 : -1);
    types.push_back(operands.emplace_back(ir::Tensor::of_reals(element, {length}, std::vector(length, value))).type());
    known.push_back(ir::Signs::between(value, value));
  }
  const ir::Tensor result = evaluate(operation, operands);
  const ir::Signs claimed = signs_of(ir::apply(operation, types).definition, known, true);
  for (std::size_t at = 0; at < result.element_count(); ++at) {
    const double value = result.real_at(at);
    if ((operation.is("div") || operation.is("pow")) && std::isinf(value)) continue;  // A pole is undefined.
    INFO(operation.name(), " of ", to_string(types.front()), " gives ", value);
    CHECK_FALSE(
        ((claimed.nonnegative && value < 0) || (claimed.nonpositive && value > 0) || (claimed.nonzero && value == 0)));
  }
}

}  // namespace

TEST_CASE("results have the signs that their operands' signs promise") {
  Random random(0);
  int defined = 0;
  for (const ir::Operation& operation : plain_operations()) {
    for (int trial = 0; trial < 200; ++trial)
      defined += testing::error_of([&] { check_signs(operation, random); }).empty() ? 1 : 0;
  }
  CHECK(defined > 5000);
}

}  // namespace tautomer::eval
