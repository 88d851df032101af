#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "families.hpp"
#include "tautomer/ir/index_map.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

void require_equal_inner_sizes(const Size& left, const Size& right) {
  if (left != right) throw Error(fmt::format("the inner sizes {} and {} differ", to_string(left), to_string(right)));
}

StepId matmul(Definition& d, const Operation& /*operation*/) {
  const std::size_t left_rank = d.rank(first);
  const std::size_t right_rank = d.rank(second);
  if (left_rank == 0 || right_rank == 0) throw Error("a scalar is no matrix; use mul");
  require_equal_inner_sizes(d.shape(first).back(), d.shape(second)[right_rank - std::min<std::size_t>(right_rank, 2)]);

  const std::size_t batch_rank = std::max<std::size_t>({left_rank, right_rank, 2}) - 2;
  const auto batch_labels = [&](std::size_t rank) {
    Labels labels;
    for (std::size_t missing = rank; missing > 2; --missing) labels.push_back(batch_rank + 2 - missing);
    return labels;
  };
  Labels left = batch_labels(left_rank);
  Labels right = batch_labels(right_rank);
  Labels result = batch_labels(batch_rank + 2);
  std::size_t next = batch_rank;
  if (left_rank > 1) result.push_back(left.emplace_back(next++));
  left.push_back(right.emplace_back(next++));
  if (right_rank > 1) result.push_back(right.emplace_back(next++));
  return d.contract({first, second}, {left, right}, result);
}

StepId gemm(Definition& d, const Operation& operation) {
  if (d.rank(first) != 2 || d.rank(second) != 2) throw Error("needs two matrices");
  const bool trans_a = operation.flag("trans_a");
  const bool trans_b = operation.flag("trans_b");
  require_equal_inner_sizes(d.shape(first)[trans_a ? 0 : 1], d.shape(second)[trans_b ? 1 : 0]);
  const auto scaled = [&](StepId x, std::string_view factor) {
    return operation.real(factor) == 1 ? x : d.map(Function::mul, {x, d.number(operation.real(factor), x)});
  };
  const std::vector<Labels> labels{trans_a ? Labels{1, 0} : Labels{0, 1}, trans_b ? Labels{2, 1} : Labels{1, 2}};
  const StepId result = scaled(d.contract({first, second}, labels, {0, 2}), "alpha");
  if (d.operand_count() == 2) return result;
  const StepId biased = d.map(Function::add, {result, scaled(third, "beta")});
  if (d.shape(biased) != d.shape(result)) throw Error("the third operand must broadcast to the product");
  return biased;
}

Size gemm_flops(const Definition& d, const Operation& operation) {
  const Size inner = d.shape(first)[operation.flag("trans_a") ? 0 : 1];
  return ir::product(d.result_type().shape) * (inner * 2 + (d.operand_count() == 3 ? 1 : 0));
}

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// An einsum equation without an ellipsis. Labels count from 0 in order of appearance.
struct Equation {
  std::vector<Labels> inputs;
  Labels result;
};

/// The character codes of one part of an equation. The axes of an ellipsis get 0, 1, ... from the last one.
Labels part_codes(std::string_view part, std::size_t ellipsis_rank) {
  Labels codes;
  for (bool seen_ellipsis = false; !part.empty();) {
    if (part.starts_with("...") && !std::exchange(seen_ellipsis, true)) {
      for (std::size_t axis = ellipsis_rank; axis-- > 0;) codes.push_back(axis);
      part.remove_prefix(3);
    } else if (letters.find(part.front()) != std::string_view::npos) {
      codes.push_back(static_cast<unsigned char>(part.front()));
      part.remove_prefix(1);
    } else {
      throw Error("the equation has an unexpected " + quote(part.substr(0, 1)));
    }
  }
  return codes;
}

/// The ellipsis, then the letters that occur once, in the order of their codes.
Labels implicit_result(const Labels& all_codes, std::size_t ellipsis_rank) {
  Labels result = part_codes("...", ellipsis_rank);
  for (const std::size_t code : std::set(all_codes.begin(), all_codes.end())) {
    if (code >= max_rank && std::ranges::count(all_codes, code) == 1) result.push_back(code);
  }
  return result;
}

void renumber(Equation& equation) {
  Labels seen;
  const auto number = [&](std::size_t& code) {
    code = static_cast<std::size_t>(std::ranges::find(seen, code) - seen.begin());
    return code < seen.size();
  };
  for (Labels& input : equation.inputs) {
    for (std::size_t& code : input) {
      if (const std::size_t old_code = code; !number(code)) seen.push_back(old_code);
    }
  }
  if (!std::ranges::all_of(equation.result, number)) throw Error("the result has an index that no operand has");
  if (std::set(equation.result.begin(), equation.result.end()).size() != equation.result.size()) {
    throw Error("the result repeats an index");
  }
  if (seen.size() > letters.size()) throw Error(fmt::format("an equation may have {} indices", letters.size()));
}

Equation parse_equation(std::string text, const std::vector<std::size_t>& ranks) {
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view rest = std::string_view(text).substr(0, arrow);
  if (static_cast<std::size_t>(std::ranges::count(rest, ',')) + 1 != ranks.size()) {
    throw Error("the equation does not have one part for each operand");
  }
  Equation equation;
  Labels all_codes;
  std::size_t widest_ellipsis = 0;
  for (const std::size_t rank : ranks) {
    const std::string_view part = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    const std::size_t unnamed = rank - std::min(rank, part_codes(part, 0).size());
    const Labels& codes = equation.inputs.emplace_back(part_codes(part, unnamed));
    if (codes.size() != rank) throw Error(fmt::format("{} does not fit an operand of rank {}", quote(part), rank));
    widest_ellipsis = std::max(widest_ellipsis, unnamed);
    all_codes.insert(all_codes.end(), codes.begin(), codes.end());
  }
  if (arrow == std::string::npos) {
    equation.result = implicit_result(all_codes, widest_ellipsis);
  } else if (widest_ellipsis > 0 && text.find("...", arrow) == std::string::npos) {
    throw Error("the result lacks the operands' '...'");
  } else {
    equation.result = part_codes(std::string_view(text).substr(arrow + 2), widest_ellipsis);
  }
  renumber(equation);
  return equation;
}

Operation explicit_equation(const Operation& operation, std::span<const Type> operands) {
  std::vector<std::size_t> ranks;
  for (const Type& type : operands) ranks.push_back(type.rank());
  const Equation equation = parse_equation(operation.text("equation"), ranks);
  std::string text;
  const auto spell = [&](const Labels& labels) {
    for (const std::size_t label : labels) text += letters[label];
  };
  for (const Labels& input : equation.inputs) {
    spell(input);
    text += &input == &equation.inputs.back() ? "->" : ",";
  }
  spell(equation.result);
  return operation.with("equation", text);
}

StepId einsum(Definition& d, const Operation& operation) {
  std::vector<std::size_t> ranks;
  for (const StepId operand : all_operands(d)) ranks.push_back(d.rank(operand));
  Equation equation = parse_equation(operation.text("equation"), ranks);
  return d.contract(all_operands(d), std::move(equation.inputs), std::move(equation.result));
}

Size einsum_flops(const Definition& d, const Operation& /*operation*/) {
  const auto& [inputs, result, sizes] = std::get<primitive::Contract>(d.steps().back().primitive);
  if (inputs.size() == 1) return result.size() == sizes.size() ? Size() : ir::product(d.shape(first));
  std::vector<PartialProduct> products = left_to_right(inputs, result);
  products[1].summed.insert(products[1].summed.end(), products[0].summed.begin(), products[0].summed.end());
  Size total;
  for (const PartialProduct& product : std::span(products).subspan(1)) {
    Size flops = 2;
    for (const std::size_t label : product.kept) flops *= sizes[label];
    for (const std::size_t label : product.summed) flops *= sizes[label];
    total += flops;
  }
  return total;
}

}  // namespace

std::vector<Operator> product() {
  return {
      {"matmul", 2, 2, {}, matmul},
      {"einsum", 1, any_count, {{"equation", AttributeKind::text}}, einsum, einsum_flops, explicit_equation},
      {"gemm",
       2,
       3,
       {optional("alpha", AttributeKind::real, 1.0), optional("beta", AttributeKind::real, 1.0),
        optional("trans_a", AttributeKind::flag, Size(0)), optional("trans_b", AttributeKind::flag, Size(0))},
       gemm,
       gemm_flops},
  };
}

}  // namespace tautomer::ir::ops
