#include "kernel.hpp"

#include <algorithm>
#include <cmath>

#include "attributes.hpp"
#include "identities.hpp"
#include "identity_text.hpp"
#include "sample_test.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/synth/workload.hpp"
#include "testing.hpp"

namespace tautomer::synth {
namespace {

using testing::identity;

ir::Shape shape(const std::string& text) { return ir::parse_declarations("a=" + text, {})[0].shape; }

ir::Tensor lane_of(const Samples& samples, const ir::Extents& extents, std::size_t lane) {
  std::vector<double> values;
  for (const Sample& sample : samples) values.push_back(sample.value[lane]);
  return ir::Tensor::of_reals(ir::ElementType::f64, extents, values);
}

void check_against_interpreter(const ir::Application& application, std::span<const ir::Type> types) {
  const ir::SizeValues sizes = {{"m", 2}, {"n", 3}, {"k", 4}};
  constexpr std::size_t lane = 7;
  std::vector<Samples> operands;
  std::vector<ir::Tensor> tensors;
  for (const ir::Type& type : types) {
    const ir::Extents extents = ir::evaluate(type.shape, sizes);
    operands.push_back(random_samples(ir::element_count(extents), operands.size()));
    tensors.push_back(lane_of(operands.back(), extents, lane));
  }
  const std::optional<Kernel> kernel = Kernel::compile(application.definition, sizes);
  REQUIRE(kernel);
  Samples scratch;
  Samples result;
  const Kernel::Operands samples{operands.front().data(), operands.back().data()};
  kernel->run(samples, scratch, result);
  const ir::Tensor expected = eval::evaluate(application.operation, tensors, sizes);
  REQUIRE(result.size() == expected.element_count());
  for (std::size_t index = 0; index < result.size(); ++index) {
    CHECK(result[index].value[lane] == doctest::Approx(expected.real_at(index)));
  }
  CHECK(kernel->fingerprint(samples, scratch, kernel->precision()) == fingerprint(result, kernel->precision()));
}

std::vector<std::string> searched(const std::string& op, const std::string& operand) {
  std::vector<std::string> found;
  for (const ir::Operation& operation : search_attributes(ir::builtin_operators().at(op), shape(operand), {})) {
    found.push_back(to_string(ir::Term{{ir::Term::Variable{"a"}, ir::Term::Call{operation, {0}}}}));
  }
  return found;
}

TEST_CASE("kernels agree with the interpreter on every operation that the search finds") {
  std::vector<ir::Type> types;
  for (const char* text : {"[]", "[n]", "[m,n]", "[n,k]", "[m,1]", "[m+k,n]", "[m*n,k]", "[k,m,n]"}) {
    types.push_back({ir::ElementType::f64, shape(text)});
  }
  std::vector<const ir::Operator*> operators = default_workload().operators;
  std::ranges::copy(parse_operators("neg abs maximum tanh softmax pad rms_norm"), std::back_inserter(operators));
  for (const ir::Operator* op : operators) {
    CAPTURE(op->name);
    std::size_t checked = 0;
    for (const ir::Type& first : types) {
      for (const ir::Type& second : std::span(types).first(searched_arity(*op) == 2 ? types.size() : 1)) {
        std::vector operands = {first, second};
        operands.resize(searched_arity(*op));
        for (const ir::Operation& operation : search_attributes(*op, first.shape, {})) {
          const std::optional<ir::Application> application = try_apply(operation, operands);
          if (!application) continue;
          check_against_interpreter(*application, operands);
          ++checked;
        }
      }
    }
    CHECK(checked > 0);
  }
}

TEST_CASE("constants are exact decimals") {
  const auto times = [](double a, double b) {
    return apply(ir::Function::mul, constant_sample(a), constant_sample(b)).residue;
  };
  CHECK(times(0.1, 30) == constant_sample(3).residue);
  CHECK(times(-1.25e-7, 8e9) == constant_sample(-1000).residue);
  CHECK(times(0, 7) == constant_sample(0).residue);
}

TEST_CASE("a quotient is exact in every lane, and no number in those that divide by 0") {
  const Sample a = random_samples(1, 1).front();
  Sample b = random_samples(1, 2).front();
  b.residue[5] = 0;
  const Sample quotient = apply(ir::Function::div, a, b);
  const Sample product = apply(ir::Function::mul, quotient, b);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    CHECK((b.residue[lane] == 0 ? std::isnan(quotient.value[lane]) : product.residue[lane] == a.residue[lane]));
  }
}

TEST_CASE("samples see through rounding") {
  CHECK(holds_on_samples(identity("a=[m,n] b=[n,k] c=[k,p]", "matmul(matmul(a, b), c)", "matmul(a, matmul(b, c))"), 8));
  CHECK(holds_on_samples(identity("a=[m,n] v=[n]", "mean(add(a, v), axis=0)", "add(mean(a, axis=0), v)"), 8));
  CHECK(holds_on_samples(identity("a=[n] b=[n]", "relu(sub(add(a, b), b))", "relu(a)"), 8));
}

TEST_CASE("two trials expose identities that hold for most inputs or some sizes") {
  const auto holds = [](const char* lhs, const char* rhs) {
    return holds_on_samples(identity("a=[m,n] b=[m,n]", lhs, rhs), 2);
  };
  CHECK_FALSE(holds("relu(max(a))", "max(a)"));
  CHECK_FALSE(holds("prod(relu(a))", "sum(sub(a, a))"));
  CHECK_FALSE(holds("relu(sub(mul(a, a), a))", "sub(mul(a, a), a)"));
  CHECK_FALSE(holds("prod(sub(a, b), axis=0)", "prod(sub(b, a), axis=0)"));
  CHECK_FALSE(holds("add(max(a, axis=0), min(a, axis=0))", "sum(a, axis=0)"));
}

TEST_CASE("attributes are found from their kinds") {
  CHECK(searched("transpose", "[m,n,k]").size() == 6);
  CHECK(searched("sum", "[m,n]").size() == 6);
  CHECK(searched("slice", "[m+p]").size() == 5);
  CHECK(std::ranges::count(searched("slice", "[n,m+p]"), "slice(a, axis=1, start=m, stop=m + p)") == 1);
  CHECK(std::ranges::count(searched("reshape", "[m*n,k]"), "reshape(a, shape=[m,k*n])") == 1);
  CHECK(searched_arity(ir::builtin_operators().at("where")) == 3);
  CHECK_ERROR(searched_arity(ir::builtin_operators().at("batch_norm")), "one, two or three operands");
  CHECK_ERROR(searched_arity(ir::builtin_operators().at("einsum")), "'equation'");
}

}  // namespace
}  // namespace tautomer::synth
