// Random terms that agree on one weak test make identities that are true, and others that are only nearly so.
// The prover must tell them apart as evaluation does.

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <set>

#include "identity_text.hpp"
#include "refute.hpp"
#include "stars.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "testing.hpp"

namespace tautomer::prove {
namespace {

struct Workload {
  std::string shapes;
  std::vector<std::string> operators;
  /// The weak test's; sizes that are not listed are 2.
  ir::SizeValues sizes;
  bool positive_inputs = false;
  bool folds_all_axes = false;
};

struct Sample {
  std::string text;
  ir::Shape shape;
  ir::Tensor value;
  int operators = 0;
};

class Generator {
 public:
  Generator(Workload workload, std::uint64_t seed) : workload_(std::move(workload)), random_(seed) {
    std::string plain = workload_.shapes;
    for (std::size_t at = 0; (at = plain.find("[*", at)) != std::string::npos;) plain.erase(at + 1, 1);
    for (const ir::Declaration& variable : ir::parse_declarations(plain, {})) {
      for (const ir::Size& size : variable.shape) ir::collect_names(size, names_);
      for (const std::string& name : names_) workload_.sizes.emplace(name, 2);
      const ir::Extents extents = ir::evaluate(variable.shape, workload_.sizes);
      std::vector<double> values(ir::element_count(extents));
      for (double& value : values) value = workload_.positive_inputs ? random_.unit() + 0.5 : random_.unit() * 4 - 2;
      pool_.push_back({variable.name, variable.shape, ir::Tensor::of_reals(ir::ElementType::f64, extents, values)});
    }
    leaves_ = pool_.size();
    for (const double scalar : {0.0, 1.0, -1.0}) add_scalar(fmt::format("{}", scalar), scalar);
    add_scalar(names_[0], static_cast<double>(workload_.sizes[names_[0]]));
  }

  /// Two terms that the weak test cannot tell apart, or nothing.
  std::optional<std::pair<std::string, std::string>> next() {
    std::optional<Sample> sample;
    if (!testing::error_of([&] { sample = grow(); }).empty() || !sample || !seen_.insert(sample->text).second)
      return {};
    std::string print = to_string(sample->shape);
    for (std::size_t i = 0; i < sample->value.element_count(); ++i) {
      print += fmt::format(" {:.7f}", std::round(sample->value.real_at(i) * 1e7) / 1e7 + 0.0);
    }
    const auto [first, is_new] = by_print_.emplace(print, sample->text);
    if (sample->operators < 4 && (is_new || random_.below(4) == 0)) pool_.push_back(*sample);
    return is_new ? std::nullopt : std::optional(std::pair(first->second, sample->text));
  }

 private:
  void add_scalar(std::string text, double value) {
    pool_.push_back({std::move(text), {}, ir::Tensor::of_reals(ir::ElementType::f64, {}, {&value, 1})});
  }

  /// Early samples, which are small, come up most.
  const Sample& pick() {
    if (random_.below(4) == 0) return pool_[random_.below(leaves_)];
    return pool_[static_cast<std::size_t>(std::pow(static_cast<double>(pool_.size() + 1), random_.unit())) - 1];
  }

  std::string reshape_target(ir::Shape shape, std::size_t axis) {
    const std::size_t other = (axis + 1) % shape.size();
    const ir::Size name = ir::Size::named(names_[random_.below(names_.size())]);
    const auto place = shape.begin() + static_cast<std::ptrdiff_t>(axis);
    if (const auto rest = ir::exact_quotient(shape[axis], name); rest && *rest != 1) {
      *place = *rest;
      shape.insert(place + random_.between(0, 1), name);
    } else if (other > axis && random_.below(3) > 0) {
      shape[other] *= shape[axis];
      shape.erase(place);
    } else {
      std::swap(shape[axis], shape[other]);
    }
    return to_string(shape);
  }

  std::string slice_range(const ir::Size& length) {
    std::vector<ir::Size> cuts{0, length, 1, length - 1, ir::Size::named(names_[0])};
    for (const ir::Monomial& part : length.monomials()) {
      cuts.insert(cuts.end(), 2, ir::Size(std::vector<ir::Monomial>{{part.symbols, 1}}));
    }
    const ir::Size cut = cuts[random_.below(cuts.size())];
    return random_.below(2) == 0 ? fmt::format("start=0, stop={}", to_string(cut))
                                 : fmt::format("start={}, stop={}", to_string(cut), to_string(length));
  }

  std::string attributes(const std::string& name, const ir::Shape& shape) {
    const std::int64_t rank = std::ssize(shape);
    const std::int64_t axis = random_.between(0, std::max<std::int64_t>(rank - 1, 0));
    const std::int64_t written = random_.below(4) == 0 ? axis : axis - rank;
    const auto position = static_cast<std::size_t>(axis);
    if (name == "concat" || name == "expand_dims" || name == "softmax" || name == "cumsum")
      return fmt::format(", axis={}", written);
    if (name == "swapaxes") return fmt::format(", axis1={}, axis2=-1", written);
    if (name == "reshape" && rank > 0) return ", shape=" + reshape_target(shape, position);
    if (name == "slice" && rank > 0) return fmt::format(", axis={}, {}", written, slice_range(shape[position]));
    if (!std::set<std::string>{"sum", "mean", "max", "min", "prod"}.contains(name)) return {};
    if (workload_.folds_all_axes && random_.below(2) == 0) return {};
    return fmt::format(", axis={}{}", written, random_.below(3) == 0 ? ", keepdims=true" : "");
  }

  std::optional<Sample> grow() {
    const std::string& name = workload_.operators[random_.below(workload_.operators.size())];
    const std::size_t count = name == "concat" ? 2 : ir::builtin_operators().at(name).min_operands;
    std::string text;
    int operators = 1;
    std::vector<ir::Type> types;
    std::vector<ir::Tensor> values;
    for (std::size_t i = 0; i < count; ++i) {
      const Sample& operand = pick();
      text += (i == 0 ? "" : ", ") + operand.text;
      operators += operand.operators;
      types.push_back({ir::ElementType::f64, operand.shape});
      values.push_back(operand.value);
    }
    const std::string rest = attributes(name, types[0].shape);
    ir::Declarations scope{{"x", {}}};
    for (const std::string& size : names_) scope[0].shape.push_back(ir::Size::named(size));
    const ir::Term call = ir::parse_term(fmt::format("{}({}{})", name, count == 1 ? "x" : "x, x", rest), scope, {});
    const ir::Operation& operation = std::get<ir::Term::Call>(call.nodes.back()).operation;
    Sample sample{fmt::format("{}({}{})", name, text, rest), ir::apply(operation, types).type().shape,
                  eval::evaluate(operation, values, workload_.sizes), operators};
    if (operators > 4 || sample.shape.size() > 4 || sample.value.element_count() == 0) return std::nullopt;
    return sample;
  }

  Workload workload_;
  Random random_;
  std::vector<std::string> names_;
  std::vector<Sample> pool_;
  std::size_t leaves_ = 0;
  std::set<std::string> seen_;
  std::map<std::string, std::string> by_print_;
};

std::vector<Workload> workloads() {
  const std::vector<std::string> all{"matmul", "add", "sub",         "mul",  "transpose", "relu", "reshape", "concat",
                                     "slice",  "sum", "expand_dims", "mean", "max",       "min",  "prod"};
  const std::vector<std::string> order{"add", "sub", "mul", "relu", "relu", "max", "min", "mean", "prod"};
  const std::vector<std::string> moves{"transpose", "reshape", "reshape", "concat", "slice", "sum", "max", "add"};
  const std::vector<std::string> batched{"matmul", "mul",    "swapaxes",    "transpose",
                                         "sum",    "concat", "expand_dims", "mean"};
  const std::vector<std::string> partial{"div", "mul", "add", "neg", "abs", "sqrt", "exp", "sum", "maximum", "softmax"};
  const std::vector<std::string> placed{"triangle", "cumsum", "reshape", "transpose", "sum", "max", "mul"};
  return {{"a=[m,n] b=[m,n] c=[n,k] v=[n]", all, {{"m", 3}, {"k", 4}}},
          {"a=[n,n] b=[n,n] v=[n]", all, {}, true},
          {"a=[m,n] v=[n]", order, {{"m", 4}, {"n", 5}}},
          {"a=[m,n] v=[n]", order, {{"n", 1}}},
          {"a=[m+p,n] b=[m,n] c=[p,n]", moves, {{"n", 3}}},
          {"a=[m,n] b=[m*n] c=[2,n]", moves, {{"m", 1}}},
          {"a=[*B,m,m] b=[m,m] c=[*B,1,m]", batched, {{"B", 1}}},
          {"a=[m] b=[m] s=[]", partial, {}, true},
          {"a=[m,n] v=[n]", placed, {{"m", 1}}, false, true}};
}

struct Tally {
  int proved = 0;
  int refuted = 0;
  int open = 0;
};

void judge(const std::string& shapes, const std::string& lhs, const std::string& rhs, Tally& tally) {
  const rewrite::Identity claim = testing::identity(shapes, lhs, rhs);
  std::vector<Claim> instances;
  const auto instantiate = [&] {
    for (const auto& ranks : rank_choices(claim)) instances.push_back(make_claim(claim, ranks));
  };
  if (!testing::error_of(instantiate).empty()) return;  // It fits only some numbers of starred axes.
  const bool proved = holds_for_all_sizes(claim);
  const bool refuted = search_counterexample(instances).counterexample.has_value();
  INFO(lhs, " = ", rhs, " for ", shapes);
  CHECK_FALSE((proved && refuted));
  ++(proved ? tally.proved : (refuted ? tally.refuted : tally.open));
  if (!proved && !refuted && std::getenv("TAUTOMER_SEED") != nullptr) MESSAGE("neither proved nor refuted");
}

}  // namespace

TEST_CASE("the normal form proves nothing that evaluation refutes, and most of the rest") {
  const char* seed = std::getenv("TAUTOMER_SEED");
  Tally tally;
  for (const Workload& workload : workloads()) {
    Generator generator(workload, seed != nullptr ? std::strtoull(seed, nullptr, 10) : 0);
    for (int found = 0; found < 300;) {
      if (const auto pair = generator.next(); pair && ++found > 0)
        judge(workload.shapes, pair->first, pair->second, tally);
    }
  }
  MESSAGE(tally.proved, " proved, ", tally.refuted, " refuted, ", tally.open, " open");
  CHECK(tally.refuted > 200);
  CHECK(tally.proved > 19 * tally.open);
}

}  // namespace tautomer::prove
