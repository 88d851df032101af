#include "tautomer/egraph/language.hpp"

#include <algorithm>
#include <cassert>
#include <deque>
#include <utility>

#include "syntax.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/interner.hpp"
#include "tautomer/support/text.hpp"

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

struct Language::Names {
  struct Kind {
    const std::type_info* type;
    std::function<std::any(std::string_view)> read;
    std::function<std::string(const std::any&)> write;
  };

  Op add(std::string_view name, std::any payload) {
    const Op op = texts.intern(name);
    if (op == payloads.size()) payloads.push_back(std::move(payload));
    return op;
  }

  Interner<std::string, std::hash<std::string_view>> texts;
  std::deque<std::any> payloads;
  std::vector<Kind> kinds;
};

Language::Language() = default;
Language::Language(const Language& other) : names_(other.names_ ? std::make_shared<Names>(*other.names_) : nullptr) {}
Language::Language(Language&& other) noexcept = default;
Language::~Language() = default;

Language& Language::operator=(Language other) noexcept {
  names_ = std::move(other.names_);
  return *this;
}

Op Language::op(std::string_view name) {
  if (!names_) names_ = std::make_shared<Names>();
  if (const std::optional<Op> known = names_->texts.find(name)) return *known;
  for (const Names::Kind& kind : names_->kinds) {
    if (const std::any payload = kind.read(name); payload.has_value()) return names_->add(kind.write(payload), payload);
  }
  return names_->add(name, {});
}

void Language::add_payloads(const std::type_info& type, std::function<std::any(std::string_view)> read,
                            std::function<std::string(const std::any&)> write) {
  if (!names_) names_ = std::make_shared<Names>();
  for (Op op = 0; op < size(); ++op) {
    if (!names_->payloads[op].has_value()) names_->payloads[op] = read(name(op));
  }
  names_->kinds.push_back({&type, std::move(read), std::move(write)});
}

Op Language::leaf_for(const std::any& value) {
  for (const Names::Kind& kind : names_ ? std::span(names_->kinds) : std::span<Names::Kind>()) {
    if (*kind.type == value.type()) return op(kind.write(value));
  }
  throw Error("the language's leaves carry no values of that type");
}

const std::any& Language::payload_of(Op op) const {
  assert(op < size() && "the operator is not of this language");
  return names_->payloads[op];
}

std::string_view Language::name(Op op) const {
  assert(op < size() && "the operator is not of this language");
  return names_->texts[op];
}

std::size_t Language::size() const { return names_ ? names_->texts.size() : 0; }

std::string to_string(const Term& term, const Language& language, std::span<const std::string> variables) {
  std::vector<std::uint64_t> sizes(term.size(), 1);
  for (Term::Index node = 0; node < term.size(); ++node) {
    for (const Term::Index child : term.children(node)) sizes[node] += sizes[child];
    sizes[node] = std::min<std::uint64_t>(sizes[node], max_written_nodes + 1);
  }
  if (!term.empty() && sizes[term.root()] > max_written_nodes)
    throw Error("the term has over " + with_commas(max_written_nodes) +
                " nodes without its sharing, too many to write");
  std::string text;
  std::vector<std::span<const Term::Index>> unwritten;  // For each open parenthesis.
  const auto begin = [&](Term::Index node) {
    if (term.is_variable(node)) {
      text += term.op(node) < variables.size() ? variables[term.op(node)] : '?' + std::to_string(term.op(node));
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
