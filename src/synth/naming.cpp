#include "naming.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "grammar.hpp"
#include "identities.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/rule_cost.hpp"

namespace tautomer::synth {
namespace {

using ir::Size;
using Declared = ir::Declaration::Kind;

/// Hands out the letters of one kind of name, each once.
class Letters {
 public:
  explicit Letters(std::string_view letters) : letters_(letters) {}

  std::string next() {
    const std::size_t index = used_++;
    const char letter = letters_[index % letters_.size()];
    return index < letters_.size() ? std::string(1, letter) : fmt::format("{}{}", letter, index / letters_.size());
  }

 private:
  std::string_view letters_;
  std::size_t used_ = 0;
};

/// Names variables in the order of their use, and puts their declarations in that order.
void name_variables(Identity& identity) {
  const std::vector<std::string> reals = rewrite::real_variables(identity);
  std::map<std::string, std::string> names;
  ir::Declarations shapes;
  Letters tensors("abcdefgh");
  Letters scalars("z");
  Letters permutations("xy");
  const auto renamed = [&](const std::string& name) {
    const auto [entry, is_new] = names.try_emplace(name);
    if (!is_new) return entry->second;
    ir::Declaration& declared = shapes.emplace_back(*std::ranges::find(identity.shapes, name, &ir::Declaration::name));
    return declared.name = entry->second = (!declared.is_tensor()                  ? permutations
                                            : std::ranges::count(reals, name) != 0 ? scalars
                                                                                   : tensors)
                                               .next();
  };
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (ir::Term::Node& node : side->nodes) {
      if (auto* variable = std::get_if<ir::Term::Variable>(&node)) variable->name = renamed(variable->name);
    }
  }
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) {
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      if (spec.kind != ir::AttributeKind::real && spec.kind != ir::AttributeKind::permutation) continue;
      operation = operation.with(spec.name, ir::map_sizes(operation.attribute(spec.name), [&](const Size& size) {
                                   if (spec.kind == ir::AttributeKind::real)
                                     return Size::named(renamed(size.as_symbol()->name()));
                                   ir::PermutationWord word = ir::permutation_word(size);
                                   std::ranges::transform(word, word.begin(), renamed);
                                   return word.empty() ? size : ir::permutation_entry(word);
                                 }));
    }
  });
  for (ir::ValueCondition& condition : identity.given) condition.variable = renamed(condition.variable);
  std::ranges::sort(identity.given, {}, &ir::ValueCondition::variable);
  std::ranges::copy_if(identity.shapes, std::back_inserter(shapes), [](const ir::Declaration& one) {
    return one.kind == Declared::size || one.kind == Declared::offset;
  });
  identity.shapes = std::move(shapes);
}

/// Names stars, and then sizes, in the order in which whole axes and attributes show them.
void name_sizes(Identity& identity) {
  ir::Substitution sizes;
  const std::vector<std::string> stars = ir::starred_names(identity.shapes);
  Letters capitals(stars.size() == 1 ? "B" : "ABCD");
  for (const std::string& star : stars) {
    const std::string name = capitals.next();
    sizes.insert({{star, Size::named(name)},
                  {"*" + star, Size::named("*" + name)},
                  {ir::rank_of(star).as_symbol()->name(), ir::rank_of(name)}});
  }
  std::vector<std::string> names;
  const auto note_whole = [&](const Size& size) {
    if (size.as_symbol() != nullptr) ir::collect_names(size, names);
  };
  for (const ir::Declaration& variable : identity.shapes) {
    if (variable.is_tensor()) std::ranges::for_each(variable.shape, note_whole);
  }
  rewrite::for_each_operation(
      identity, [&](const ir::Operation& operation) { std::ranges::for_each(sizes_in(operation), note_whole); });
  rewrite::for_each_operation(identity, [&](const ir::Operation& operation) {
    for (const Size& size : sizes_in(operation)) ir::collect_names(size, names);
  });
  std::ranges::copy(size_names(identity.shapes), std::back_inserter(names));
  Letters letters("mnkpqrtuw");
  for (const std::string& name : names) {
    if (!sizes.contains(name)) sizes.emplace(name, Size::named(letters.next()));
  }
  rename_sizes(identity, sizes);
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) {
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      if (spec.kind != ir::AttributeKind::axis && spec.kind != ir::AttributeKind::axes &&
          spec.kind != ir::AttributeKind::new_axis)
        continue;
      operation = operation.with(spec.name, ir::map_sizes(operation.attribute(spec.name),
                                                          [&](const Size& axis) { return substitute(axis, sizes); }));
    }
  });
  std::ranges::stable_sort(identity.shapes, {}, [](const ir::Declaration& one) {
    return std::pair(one.kind, one.is_tensor() ? "" : one.name);
  });
}

Identity with_standard_names(Identity identity) {
  name_variables(identity);
  name_sizes(identity);
  return identity;
}

std::string text_of(const Identity& identity) {
  return fmt::format("{} = {} {} {}", to_string(identity.lhs), to_string(identity.rhs), to_string(identity.shapes),
                     rewrite::conditions_text(identity));
}

}  // namespace

rewrite::Rule make_rule(const Identity& identity, rewrite::Proof proof) {
  // Where cost does not decide, the longer side goes on the left, so that both spellings give one rule.
  const Identity given = with_standard_names(identity);
  const Identity swapped =
      with_standard_names({identity.shapes, identity.rhs, identity.lhs, identity.when, identity.given});
  // Several outputs are read as they are before they are joined.
  const int sign = rewrite::has_several_outputs(identity) ? -1 : 1;
  const auto order = [&](const Identity& one) {
    return std::pair(sign * static_cast<int>(operator_count(one.lhs)), text_of(one));
  };
  const Identity& first = order(given) >= order(swapped) ? given : swapped;
  rewrite::Rule rule = rewrite::direct_by_cost({.identity = first});
  if (rule.identity.lhs != first.lhs) rule = rewrite::direct_by_cost({.identity = &first == &given ? swapped : given});
  rule.proof = proof;
  rule.name = fmt::format("{:016x}", hash_text(text_of(rule.identity)));
  return rule;
}

}  // namespace tautomer::synth
