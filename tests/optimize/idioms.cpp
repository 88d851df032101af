#include "idioms.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>
#include <string_view>
#include <vector>

namespace tautomer::testing {
namespace {

// After `$`: `a` and `b` are earlier values, `x` is a new input and `m` a new mask; `W` and `V` are square weights,
// `P` and `Q` thin ones and `B` a bias; `k` and `l` are moderate numbers, `c` and `d` any, `h` is huge and `t` tiny;
// `r` is a new input that is rounded to an integer by adding and subtracting a constant.
constexpr auto idioms = std::to_array<std::string_view>({
    // Masks
    "softmax(add($a, add($B, mul(sub(1, $m), neg($h)))))",
    "softmax(add(add($a, $B), mul(sub($m, 1), $h)))",
    "add($a, mul(sub(1, $m), neg($h)))",
    "add(mul($a, $m), mul(sub(1, $m), $c))",
    "add(mul($a, $m), mul($b, sub(1, $m)))",
    "mul($a, max(add(mul($b, $m), mul(sub(1, $m), neg($h))), axis=1, keepdims=true))",
    "where(less($a, $b), $a, mul($b, $c))",
    "add($b, div(sum(mul($a, $m), axis=0), add(sum($m, axis=0), $t)))",
    // Guards
    "log(add(sub(1, sigmoid($a)), $t))",
    "log(add(sub(1, $m), $t))",
    "div($a, add(sub($b, $x), $t))",
    "div($a, add(abs($b), $t))",
    "div($a, sqrt(add(mean(mul($a, $a), axis=1, keepdims=true), $t)))",
    "sqrt(add(mul(sub($a, $b), sub($a, $b)), $t))",
    // Centring
    "sub($a, mean($a, axis=0, keepdims=true))",
    "matmul(transpose(sub($a, mean($a, axis=0))), sub($a, mean($a, axis=0)))",
    "matmul(transpose(sub($a, mean($a, axis=0))), sub($b, mean($b, axis=0)))",
    "matmul(div(sub($a, 10000), $k), $W)",
    "matmul(add($a, -10000), $W)",
    "matmul(sub($a, $b), $W)",
    "exp(sub($a, max($a, axis=1, keepdims=true)))",
    "add($b, sum(mul(sub($a, $x), sub($a, $x)), axis=1, keepdims=true))",
    "add(sub($a, $b), $x)",
    "sub(add($a, $c), $d)",
    // Rescaling
    "mul(mul($a, $c), $d)",
    "div(mul($a, $c), $c)",
    "mul(matmul(mul($a, $t), mul($b, $t)), $h)",
    "matmul(div($a, $c), div($b, $d))",
    "add(mul($a, $c), mul($b, $c))",
    "mul($b, sum(div($a, $c), axis=1, keepdims=true))",
    "matmul(div($a, max(abs($a), axis=1, keepdims=true)), $W)",
    "add(mul(add(mul($a, $k), $l), $c), $d)",
    // Rounding
    "$r",
    "matmul($r, $W)",
    "mul($a, cast(cast(mul(mul($x, 0.1), 10), to=\"i32\"), to=\"f32\"))",
    // Layers
    "matmul(matmul($a, $W), $V)",
    "matmul(add(matmul($a, $W), $B), $V)",
    "matmul($a, matmul(matmul($b, $P), $Q))",
    "add(matmul($a, $W), matmul($a, $V))",
    "add(matmul($a, $W), matmul($b, $W))",
    "mul(add(matmul($a, $W), $B), $k)",
    "mul(mul($a, $k), $l)",
    "add(add($a, $k), $l)",
    "add($a, $b)",
    "mul($a, $b)",
    "transpose(neg($a))",
    "relu($a)",
    "tanh($a)",
});

constexpr auto heads = std::to_array<std::string_view>(
    {"$a", "$a", "matmul($a, $P)", "sum($a, axis=1)", "mean($a, axis=0)", "slice($a, axis=0, start=1, stop=2)"});

class IdiomWriter {
 public:
  explicit IdiomWriter(std::uint64_t seed) : random_(seed), size_(random_.below(2) == 0 ? 4 : 12) {}

  std::string write() && {
    values_.push_back(declare("input", "x", size_, size_));
    for (std::int64_t count = random_.between(1, 5); count > 0; --count) {
      values_.push_back(define("v", fill(idioms[random_.below(idioms.size())])));
    }
    const std::string head = fill(heads[random_.below(heads.size())], true);
    return fmt::format("{}output y = {}\n", text_, head);
  }

 private:
  std::string declare(std::string_view kind, std::string_view stem, int rows, int columns) {
    std::string name = fmt::format("{}{}", stem, names_++);
    text_ += fmt::format("{} {}: f32[{}, {}]\n", kind, name, rows, columns);
    return name;
  }
  std::string define(std::string_view stem, const std::string& term) {
    std::string name = fmt::format("{}{}", stem, names_++);
    text_ += fmt::format("{} = {}\n", name, term);
    return name;
  }
  std::string number(double lowest_power, double highest_power) {
    const double power = lowest_power + ((highest_power - lowest_power) * random_.unit());
    std::string name = fmt::format("c{}", names_++);
    text_ += fmt::format("const {}: f32[] = {:.{}e}\n", name, std::pow(10, power), random_.below(2) * 4);
    return name;
  }

  std::string part(char letter, bool is_last) {
    switch (letter) {
      case 'a': return is_last || random_.below(4) != 0 ? values_.back() : values_[random_.below(values_.size())];
      case 'b': return random_.below(2) == 0 ? part('x', false) : values_[random_.below(values_.size())];
      case 'x': return declare("input", "x", size_, size_);
      case 'm': return declare("input", "mask", size_, size_);
      case 'P': return declare("param", "P", size_, 1);
      case 'Q':
      case 'B': return declare("param", "B", 1, size_);
      case 'k':
      case 'l': return number(-1, 1);
      case 'c':
      case 'd': return random_.below(2) == 0 ? number(-30, 38) : number(-6, 6);
      case 'h': return number(4, 38);
      case 't': return number(-30, -4);
      case 'r': {
        const std::string input = part('x', false);
        text_ += fmt::format("exact{} = add({}, 12582912)\n", names_, input);
        return fmt::format("sub(exact{}, 12582912)", names_++);
      }
      default: return declare("param", "W", size_, size_);
    }
  }

  std::string fill(std::string_view pattern, bool is_last = false) {
    std::map<char, std::string> parts;
    std::string term;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '$') {
        term += pattern[i];
        continue;
      }
      std::string& filled = parts[pattern[++i]];
      if (filled.empty()) filled = part(pattern[i], is_last);
      term += filled;
    }
    return term;
  }

  Random random_;
  int size_;
  int names_ = 0;
  std::string text_;
  std::vector<std::string> values_;
};

double hard_value(std::uint64_t kind, Random& random) {
  const double ordinary = (4 * random.unit()) - 2;
  switch (kind) {
    case 0: return ordinary < 0 ? 0 : 1;
    case 1: return 30 * ordinary;
    case 2: return 10000 + ordinary;
    default: return ordinary;
  }
}

}  // namespace

std::string idiom_graph(std::uint64_t seed) { return IdiomWriter(seed).write(); }

eval::Bindings hard_inputs(const ir::Graph& graph, Random& random) {
  const std::uint64_t usual_kind = random.below(4);
  eval::Bindings inputs;
  for (const ir::ValueId input : graph.inputs()) {
    const ir::Extents extents = ir::evaluate(graph[input].type.shape, {});
    const std::uint64_t drawn = random.below(3) == 0 ? random.below(4) : usual_kind;
    std::vector<double> values(ir::element_count(extents));
    for (double& value : values) value = hard_value(graph[input].name.starts_with("mask") ? 0 : drawn, random);
    inputs.emplace(input, ir::Tensor::of_reals(ir::ElementType::f32, extents, values));
  }
  return inputs;
}

}  // namespace tautomer::testing
