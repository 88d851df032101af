#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "open_sizes.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/suggest.hpp"
#include "term_parser.hpp"

namespace tautomer::ir {
namespace {

constexpr std::int64_t newest_version = 1;
/// One number may fill a constant of this many elements. A larger one is better written with `broadcast_to`.
constexpr std::size_t most_filled_elements = std::size_t{1} << 26U;

/// Thrown once `OpenSizes` has found sizes equal. The file is read again.
struct SizesShared {};

class GraphParser {
 public:
  GraphParser(std::string_view text, const std::string& file, const OperatorTable& operators, OpenSizes& open_sizes)
      : lexer_(text, {file}, true), file_(file), operators_(operators), open_sizes_(open_sizes) {}

  Graph parse() {
    for (bool is_first = true; skip_line_ends(); is_first = false) {
      statement(is_first);
      if (lexer_.peek().kind != Token::Kind::line_end && lexer_.peek().kind != Token::Kind::end) {
        lexer_.fail_expecting("the end of the line");
      }
    }
    if (graph_.outputs().empty()) throw Error(file_, values_.empty() ? "the file is empty" : "the graph has no output");
    for (const Token& dim : dims_) {
      if (sizes_.contains(dim.text)) continue;
      const std::vector<std::string> known(sizes_.begin(), sizes_.end());
      lexer_.fail(dim.offset, fmt::format("no input has the size {}{}", quote(dim.text), suggestion(dim.text, known)));
    }
    return std::move(graph_);
  }

 private:
  bool skip_line_ends() {
    while (lexer_.peek().kind == Token::Kind::line_end) lexer_.take();
    return lexer_.peek().kind != Token::Kind::end;
  }

  void statement(bool is_first) {
    if (lexer_.peek_second().is("=")) {
      assignment();
    } else if (is_first && lexer_.accept("version")) {
      version();
    } else if (lexer_.accept("dim")) {
      dim();
    } else if (lexer_.accept("input")) {
      input(ValueKind::input);
    } else if (lexer_.accept("param")) {
      input(ValueKind::param);
    } else if (lexer_.accept("const")) {
      constant();
    } else if (lexer_.accept("output")) {
      output();
    } else {
      lexer_.fail_expecting("dim, input, param, const, output or NAME = TERM");
    }
  }

  void version() {
    const std::size_t offset = lexer_.peek().offset;
    if (const std::int64_t number = read_integer(lexer_); number < 1 || number > newest_version) {
      lexer_.fail(offset, fmt::format("the file has version {}, and this program reads {}", number, newest_version));
    }
  }

  void dim() {
    const Token name = dims_.emplace_back(lexer_.expect_name("the name of a size"));
    note_use(name.text);
    lexer_.expect("=");
    Range range{read_integer(lexer_), std::nullopt};
    if (!lexer_.accept("..")) {
      range.high = range.low;
    } else if (lexer_.peek().kind == Token::Kind::integer) {
      range.high = read_integer(lexer_);
    }
    if (range.low < 0 || range.high.value_or(range.low) < range.low) {
      lexer_.fail(name.offset, "a range needs 0 <= LO <= HI");
    }
    if (!graph_.ranges.declared.emplace(name.text, range).second) {
      lexer_.fail(name.offset, fmt::format("{} already has a range", quote(name.text)));
    }
  }

  void note_use(const std::string& size) {
    if (size == "None" && open_sizes_.share_all()) throw SizesShared();
  }

  Size axis_size() {
    if (lexer_.peek().is("*"))
      lexer_.fail(lexer_.peek().offset, "an input needs a fixed rank; only rules can have a '*'");
    if ((lexer_.peek_second().is(",") || lexer_.peek_second().is("]")) && lexer_.accept("None"))
      return open_sizes_.next();
    Size size = read_size(lexer_);
    std::vector<std::string> names;
    collect_names(size, names);
    for (const std::string& name : names) note_use(name);
    return size;
  }

  Token new_name() {
    Token name = lexer_.expect_name("a name");
    if (values_.contains(name.text)) lexer_.fail(name.offset, fmt::format("{} is already defined", quote(name.text)));
    return name;
  }

  Type type() {
    lexer_.expect(":");
    const Token element = lexer_.expect_name("an element type such as f32");
    Type type{lexer_.at(element.offset, [&] { return parse_element_type(element.text); }),
              read_axes(lexer_, [&] { return axis_size(); })};
    if (type.rank() > max_rank) lexer_.fail(element.offset, fmt::format("a tensor may have at most {} axes", max_rank));
    Size known_elements = 1;
    for (const Size& size : type.shape) {
      if (!size.is_constant()) continue;
      if (size.constant_part() < 0) lexer_.fail(element.offset, "a size cannot be negative");
      lexer_.at(element.offset, [&] { known_elements *= size; });
    }
    return type;
  }

  void input(ValueKind kind) {
    const Token name = new_name();
    Type declared = type();
    std::vector<std::string> names;
    for (const Size& size : declared.shape) collect_names(size, names);
    for (const std::string& size : names) {
      if (size.starts_with('*')) lexer_.fail(name.offset, "an input needs a fixed rank; only rules can have a '*'");
      sizes_.insert(size);
    }
    values_[name.text] = graph_.add_input(name.text, std::move(declared), kind);
  }

  /// The bytes of the next number.
  std::string element(ElementType type) {
    const std::size_t offset = lexer_.peek().offset;
    const auto of_integer = [&](std::int64_t value) { return Tensor::of_integers(type, {}, std::span(&value, 1)); };
    if (type == ElementType::boolean && (lexer_.peek().is("true") || lexer_.peek().is("false"))) {
      return std::string(of_integer(lexer_.take().is("true") ? 1 : 0).bytes());
    }
    if (type == ElementType::i64) return std::string(of_integer(read_integer(lexer_)).bytes());
    if (type == ElementType::u64 && lexer_.peek().kind == Token::Kind::integer) {
      const std::string text = lexer_.take().text;
      std::uint64_t value = 0;
      if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
        lexer_.fail(offset, fmt::format("{} is out of range", quote(text)));
      }
      return std::string(of_integer(static_cast<std::int64_t>(value)).bytes());
    }
    const double value = read_real(lexer_);
    return lexer_.at(offset, [&] { return std::string(Tensor::of_reals(type, {}, std::span(&value, 1)).bytes()); });
  }

  std::string bracketed_elements(ElementType type) {
    std::string bytes;
    std::size_t depth = 0;
    do {
      while (lexer_.accept("[")) ++depth;
      if (!lexer_.peek().is("]")) bytes += element(type);
      while (depth > 0 && lexer_.accept("]")) --depth;
      if (depth > 0 && !lexer_.accept(",")) lexer_.fail_expecting("',' or ']'");
    } while (depth > 0);
    return bytes;
  }

  void constant() {
    const Token name = new_name();
    const Type declared = type();
    const std::optional<Extents> extents = constant_extents(declared.shape);
    if (!extents) lexer_.fail(name.offset, "the sizes of a constant must be numbers");
    const std::size_t count = element_count(*extents);
    lexer_.expect("=");
    std::string bytes;
    if (lexer_.peek().is("[")) {
      bytes = bracketed_elements(declared.element);
    } else if (count > most_filled_elements) {
      lexer_.fail(name.offset, fmt::format("one number fills at most {} elements", most_filled_elements));
    } else {
      const std::string filler = element(declared.element);
      for (std::size_t i = 0; i < count; ++i) bytes += filler;
    }
    if (const std::size_t given = bytes.size() / byte_width(declared.element); given != count) {
      lexer_.fail(name.offset, fmt::format("{} needs {} numbers, not {}", to_string(declared), count, given));
    }
    values_[name.text] = graph_.add_constant(name.text, Tensor(declared.element, *extents, std::move(bytes)));
  }

  std::vector<std::string> known_names() const {
    std::vector<std::string> names(sizes_.begin(), sizes_.end());
    for (const auto& entry : values_) names.push_back(entry.first);
    std::ranges::sort(names);
    return names;
  }

  /// The element type of numbers that have no tensor beside them.
  ElementType ambient_element(const Term& term) const {
    for (const Term::Node& node : term.nodes) {
      const auto* variable = std::get_if<Term::Variable>(&node);
      if (variable == nullptr) continue;
      const ElementType element = graph_[values_.at(variable->name)].type.element;
      if (element != ElementType::boolean) return element;
    }
    return ElementType::f32;
  }

  /// Whether `term` is well formed once some sizes are replaced.
  bool fits(const Term& term, ElementType ambient, const Substitution& equal) const try {
    Graph scratch;
    scratch.ranges = graph_.ranges;
    const auto lookup = [&](const std::string& variable) {
      const Type& type = graph_[values_.at(variable)].type;
      return scratch.add_input({}, {type.element, substitute(type.shape, equal)});
    };
    add_term(scratch, term, lookup, ambient);
    return true;
  } catch (const Error&) {
    return false;
  }

  ValueId add(const Term& term) try {
    return add_term(
        graph_, term, [&](const std::string& variable) { return values_.at(variable); }, ambient_element(term));
  } catch (const Error&) {
    if (open_sizes_.has_several() && share_sizes_for(term)) throw SizesShared();
    throw;
  }

  /// Makes those open sizes equal that the first ill-formed call of `term` needs. Returns whether there are any.
  bool share_sizes_for(const Term& term) {
    const ElementType ambient = ambient_element(term);
    for (std::size_t position = 0; position < term.nodes.size(); ++position) {
      if (!std::holds_alternative<Term::Call>(term.nodes[position])) continue;
      const Term part = subterm(term, position);
      if (fits(part, ambient, {})) continue;
      std::vector<Shape> shapes;
      for (const std::string& variable : variables_of(part)) shapes.push_back(graph_[values_.at(variable)].type.shape);
      return open_sizes_.share_to_fit(shapes, [&](const Substitution& equal) { return fits(part, ambient, equal); });
    }
    return false;
  }

  ValueId assignment() {
    const Token name = new_name();
    lexer_.expect("=");
    const std::size_t offset = lexer_.peek().offset;
    const Scope scope{[&](const std::string& word) { return values_.contains(word); },
                      [&](const std::string& word) {
                        if (sizes_.contains(word)) note_use(word);
                        return sizes_.contains(word);
                      },
                      [&] { return known_names(); }};
    const Term term = read_term(lexer_, scope, operators_);
    const ValueId value = lexer_.at(offset, [&] { return add(term); });
    if (graph_[value].name.empty()) graph_.edit(value).name = name.text;
    return values_[name.text] = value;
  }

  void output() {
    const Token name = lexer_.peek();
    if (lexer_.peek_second().is("=")) {
      assignment();
    } else if (!values_.contains(lexer_.expect_name("a name").text)) {
      lexer_.fail(name.offset,
                  fmt::format("unknown name {}{}", quote(name.text), suggestion(name.text, known_names())));
    }
    if (!output_names_.insert(name.text).second) {
      lexer_.fail(name.offset, fmt::format("{} is already an output", quote(name.text)));
    }
    graph_.add_output(name.text, values_.at(name.text));
  }

  Lexer lexer_;
  std::string file_;
  const OperatorTable& operators_;
  OpenSizes& open_sizes_;
  Graph graph_;
  std::unordered_map<std::string, ValueId> values_;
  std::set<std::string> sizes_;
  std::set<std::string> output_names_;
  std::vector<Token> dims_;
};

}  // namespace

Graph parse_graph(std::string_view text, const std::string& file, const OperatorTable& operators) {
  for (OpenSizes open_sizes(text);; open_sizes.start_reading()) {
    try {
      return GraphParser(text, file, operators, open_sizes).parse();
    } catch (const SizesShared&) {  // The next reading starts with what this one found.
    }
  }
}

}  // namespace tautomer::ir
