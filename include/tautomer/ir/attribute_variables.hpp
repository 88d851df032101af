#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/term.hpp"

// What a rule may write in an attribute where a graph has numbers. Each is held as a `Size`:
//
//   sum(a, axis=len(A))                  the number of axes of `*A`
//   transpose(a, perm=[*p[q], -1])       permutations; `p[q]` is the transposition by `p`, and then by `q`
//   rms_norm(a, g, epsilon=e)            the value of the scalar variable `e`
namespace tautomer::ir {

/// The name without its star, if `size` is a starred name.
std::optional<std::string_view> unstarred(const Size& size);

/// `len(star)`
Size rank_of(std::string_view star);
/// The `star` of a symbol that is such a rank.
std::optional<std::string_view> ranked_star(const Symbol& symbol);
/// Whether it is made of numbers and ranks alone.
bool counts_axes(const Size& size);

/// Names of permutations, in the order in which they transpose.
using PermutationWord = std::vector<std::string>;
/// The entry of a list that stands for their axes.
Size permutation_entry(const PermutationWord& word);
/// Empty for any other entry of a permutation.
PermutationWord permutation_word(const Size& entry);

/// The variable that an attribute of kind `real` names; null for a number.
const std::string* real_variable(const Attribute& attribute);

/// None, one or a list.
std::span<const Size> sizes_of(const Attribute& attribute);
Attribute map_sizes(Attribute attribute, const std::function<Size(const Size&)>& change);

struct AttributeValues {
  /// By the name of a star, without it.
  std::map<std::string, std::size_t, std::less<>> ranks;
  std::map<std::string, Axes, std::less<>> permutations;
  std::map<std::string, double, std::less<>> reals;
};

/// Puts numbers in place of all three kinds. Throws an `Error` without a place if one has no value, or if permutations
/// of different lengths are composed.
Operation bind_attributes(const Operation& operation, const AttributeValues& values);
Term bind_attributes(Term term, const AttributeValues& values);

/// Whether `bind_attributes` would change it.
bool has_attribute_variables(const Operation& operation);
/// The variables that a term uses, in real attributes too: sorted, and each once.
std::vector<std::string> variables_of(const Term& term);

}  // namespace tautomer::ir
