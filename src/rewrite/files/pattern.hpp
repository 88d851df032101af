#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tautomer/rewrite/rule_export.hpp"

// Rules in the form that the exports to other rewriters share.
namespace tautomer::rewrite {

/// Operators without attributes that work on each element.
inline constexpr std::array<std::string_view, 12> unary_operators{"neg",  "abs", "relu", "exp", "log",     "sqrt",
                                                                  "tanh", "erf", "sin",  "cos", "sigmoid", "softplus"};
inline constexpr std::array<std::string_view, 7> binary_operators{"add", "sub",     "mul",    "div",
                                                                  "pow", "maximum", "minimum"};
inline constexpr std::array<std::string_view, 5> reductions{"sum", "mean", "max", "min", "prod"};

/// One direction of a rule, for a matcher that only binds names and compares them.
///
/// Axes count from the end. A `transpose` lists the axes from the first one that it moves, and stands for `swapaxes`
/// too. In `shapes` and `lhs` each size is a constant or a name, and only the first of a shape has a star.
struct ExportPattern {
  std::string name;
  ir::Declarations shapes;
  ir::Term lhs;
  ir::Term rhs;
  /// The starred names, without their stars. Each is the product of its axes.
  std::vector<std::string> stars;
  /// The names that a match does not bind, each in terms of earlier ones.
  std::vector<std::pair<std::string, ir::Size>> derived;
  /// All that must hold besides.
  ir::Condition guard;
  /// Where names start.
  ir::Ranges ranges;
};

/// Throws an `Error` without a place unless a match of the left side gives all that the right side needs.
void check_applicable(const Identity& identity);

/// Of one of `special_cases`, from left to right. Throws an `Error` without a place that says why a rule has no such
/// form.
ExportPattern make_pattern(const Rule& rule);

/// These take all that they are given, and list `omitted` in the program.
std::string write_egglog(std::span<const ExportPattern> patterns, std::span<const Omission> omitted);
std::string write_onnxscript(std::span<const ExportPattern> patterns, std::span<const Omission> omitted);

/// `text` as a JSON string, which is also a string of Python and holds no line break.
std::string string_literal(std::string_view text);

/// The files beside this one that those programs start with, which the build embeds.
std::string_view egglog_prelude_text();
std::string_view onnxscript_runtime_text();

}  // namespace tautomer::rewrite
