#include "tautomer/egraph/language.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "syntax.hpp"

namespace tautomer::egraph {
namespace {

void append_name(std::string& text, std::string_view name) {
  if (!name.empty() && name[0] != '?' && name[0] != '#' && name != "=" && name != "=>" && name != "<=>" &&
      std::ranges::none_of(name, ends_name)) {
    text += name;
    return;
  }
  text += '"';
  for (const char letter : name) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  text += '"';
}

}  // namespace

Op Language::op(std::string_view name) {
  if (size() * 2 >= slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  for (; slots_[at].op_plus_one != 0; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && this->name(slots_[at].op_plus_one - 1) == name) return slots_[at].op_plus_one - 1;
  }
  text_ += name;
  ends_.push_back(text_.size());
  slots_[at] = {hash, static_cast<std::uint32_t>(size())};
  return static_cast<Op>(size() - 1);
}

std::string_view Language::name(Op op) const {
  assert(op < size() && "the operator is not of this language");
  const std::size_t start = op == 0 ? 0 : ends_[op - 1];
  return std::string_view(text_).substr(start, ends_[op] - start);
}

void Language::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(64, slots_.size() * 4)));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.op_plus_one == 0) continue;
    std::size_t at = slot.hash & mask;
    while (slots_[at].op_plus_one != 0) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

std::string to_string(const Term& term, const Language& language) {
  std::string text;
  std::vector<std::span<const Term::Index>> unwritten;  // For each open parenthesis.
  const auto begin = [&](Term::Index node) {
    if (term.is_variable(node)) {
      text += '?' + std::to_string(term.op(node));
      return;
    }
    if (!term.children(node).empty()) {
      text += '(';
      unwritten.push_back(term.children(node));
    }
    append_name(text, language.name(term.op(node)));
  };
  if (!term.empty()) begin(term.root());
  while (!unwritten.empty()) {
    const std::span<const Term::Index> children = unwritten.back();
    text += children.empty() ? ')' : ' ';
    if (children.empty()) {
      unwritten.pop_back();
    } else {
      unwritten.back() = children.subspan(1);
      begin(children.front());
    }
  }
  return text;
}

}  // namespace tautomer::egraph
