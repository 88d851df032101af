#include "tautomer/egraph/language.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "syntax.hpp"
#include "tautomer/support/interner.hpp"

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

struct Language::Names : Interner<std::string, std::hash<std::string_view>> {};

Language::Language() = default;
Language::Language(const Language& other) : names_(other.names_ ? std::make_unique<Names>(*other.names_) : nullptr) {}
Language::Language(Language&& other) noexcept = default;
Language::~Language() = default;

Language& Language::operator=(Language other) noexcept {
  names_ = std::move(other.names_);
  return *this;
}

Op Language::op(std::string_view name) {
  if (!names_) names_ = std::make_unique<Names>();
  return names_->intern(name);
}

std::string_view Language::name(Op op) const {
  assert(op < size() && "the operator is not of this language");
  return (*names_)[op];
}

std::size_t Language::size() const { return names_ ? names_->size() : 0; }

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
