#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "names.hpp"
#include "reader.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::loop {
namespace {

std::size_t operand_count(ir::Function function) {
  if (function == ir::Function::select) return 3;
  return function < ir::Function::select || function == ir::Function::remainder ? 2 : 1;
}

class ProgramParser {
 public:
  explicit ProgramParser(Reader& reader) : in_(reader) {}

  Program parse() {
    in_.expect("loops");
    if (in_.integer() != 1) Reader::fail("this program knows version 1 of the format");
    in_.end_line();
    while (!in_.accept("block")) {
      declaration();
      in_.end_line();
    }
    in_.expect("root");
    program_.annotations = annotations();
    sizes_ = in_.known;
    program_.nests = body(0);
    if (in_.indent()) Reader::fail("expected an indented loop or block");
    for (const Buffer& buffer : program_.buffers) {
      if (!written_.contains(buffer.name)) Reader::fail(fmt::format("no block writes {}", quote(buffer.name)));
    }
    for (std::size_t nest = 0; nest < program_.nests.size(); ++nest) {
      in_.return_to(nest_starts_[nest]);
      check_nest(program_.nests[nest], program_);
    }
    return std::move(program_);
  }

 private:
  void declaration() {
    if (in_.accept("sizes")) {
      do {
        const std::string& name = program_.sizes.emplace_back(in_.name());
        if (is_variable_name(name) || !in_.known.emplace(name, Size::named(name)).second)
          Reader::fail("that name is taken");
      } while (in_.accept(","));
    } else if (in_.accept("require")) {
      program_.requirements.push_back(in_.size());
      in_.expect(">=");
      in_.expect("0");
    } else if (const auto role = in_.accept_among<Role>(role_names)) {
      if (!program_.buffers.empty() && *role < program_.buffers.back().role)
        Reader::fail("inputs come first, then outputs, then temporaries");
      Buffer buffer{in_.name(), {}, *role};
      if (program_.new_buffer_name(buffer.name) != buffer.name) Reader::fail("that name is taken");
      in_.expect(":");
      buffer.type.element = element_type(in_.name());
      in_.expect("[");
      in_.list("]", [&] { buffer.type.shape.push_back(in_.size()); });
      buffer.scope = in_.accept_among<Scope>(scope_names).value_or(Scope::global);
      if (*role == Role::input) written_.insert(buffer.name);
      program_.buffers.push_back(std::move(buffer));
    } else {
      Reader::fail("expected a declaration, or 'block root'");
    }
  }

  static ir::ElementType element_type(const std::string& name) {
    const ir::ElementType type = ir::parse_element_type(name);
    if (type == ir::ElementType::other) Reader::fail("loops need a type of number");
    return type;
  }

  /// Ends the line.
  Annotations annotations() {
    Annotations all;
    while (!in_.at_line_end()) {
      const std::string key = in_.name();
      in_.expect("=");
      all[key] = in_.integer();
    }
    in_.end_line();
    return all;
  }

  /// `NAME < SIZE`
  Index::Atom variable(char letter) {
    const std::string name = in_.name();
    if (!is_variable_name(name) || name[0] != letter || name.size() > 9)
      Reader::fail(fmt::format("expected a name such as {}0", letter));
    in_.expect("<");
    return {.name = name, .size = in_.size()};
  }

  std::vector<Statement> body(std::size_t outer_indent) {
    const Reader::Nesting nesting(in_);
    std::vector<Statement> statements;
    for (std::size_t indent = 0; (indent = in_.indent().value_or(0)) > outer_indent;) {
      if (outer_indent == 0) nest_starts_.push_back(in_.offset());
      statements.push_back(in_.accept("for") ? loop(indent) : block());
    }
    return statements;
  }

  Statement loop(std::size_t indent) {
    const Index::Atom counter = variable('i');
    Loop result{counter.name, counter.size};
    if (!loops_.insert(result.name).second) Reader::fail("another loop has that name");
    program_.loops_named = std::max(program_.loops_named, to_number<std::size_t>(result.name.substr(1)).value() + 1);
    if (in_.accept(":")) {
      const auto kind = in_.accept_among<LoopKind>(kind_names);
      if (!kind) Reader::fail("expected parallel, vector, unrolled, block or thread");
      result.kind = *kind;
    }
    in_.end_line();
    in_.known[result.name] = result.variable();
    result.body = body(indent);
    in_.known.erase(result.name);
    if (result.body.empty()) Reader::fail("the loop before this is empty");
    return {std::move(result)};
  }

  Less condition() {
    Index left = in_.index();
    in_.expect("<");
    return {std::move(left), in_.index()};
  }

  Statement block() {
    in_.expect("block");
    Block result{.name = in_.name()};
    const Buffer& buffer = program_.buffer(result.name);
    ir::Shape shape;
    in_.expect("(");
    in_.list(")", [&] {
      const bool reduces = in_.accept("reduce");
      const Index::Atom axis = variable('v');
      if (!reduces && shape.size() != result.axes.size()) Reader::fail("spatial axes come first");
      if (!reduces) shape.push_back(axis.size);
      in_.expect("=");
      result.axes.push_back({axis.name, axis.size, reduces, in_.index()});
    });
    if (shape != buffer.type.shape) Reader::fail("the spatial axes must be those of the buffer");
    result.annotations = annotations();
    for (; in_.accept("where "); in_.end_line()) result.predicate.push_back(condition());
    if (in_.accept("window [")) {
      Window& window = result.window.emplace();
      in_.list("]", [&] {
        window.origin.push_back(in_.index());
        in_.expect("+:");
        window.shape.push_back(in_.size());
      });
      if (window.shape.size() != shape.size()) Reader::fail("a window has the rank of its buffer");
      in_.end_line();
    }
    const Substitution outside = std::exchange(in_.known, sizes_);
    for (const Axis& axis : result.axes) in_.known[axis.name] = axis.variable();
    assignment(result, buffer);
    in_.known = outside;
    return {std::move(result)};
  }

  void assignment(Block& result, const Buffer& buffer) {
    // A shared part may use the variable of a lookup that comes later, so it is read where it is used.
    parts_.clear();
    while (in_.accept("$")) {
      if (in_.integer() != std::ssize(parts_)) Reader::fail("shared parts are numbered from 0");
      in_.expect("=");
      parts_.push_back({in_.skip_line()});
    }
    in_.expect(result.name);
    in_.expect("[");
    std::size_t axis = 0;
    in_.list("]", [&] {
      if (axis == buffer.type.rank() || in_.index() != result.axes[axis++].variable())
        Reader::fail("a block writes at its spatial axes");
    });
    result.fold = in_.accept_among<ir::Fold>(fold_names);
    if (result.fold.has_value() != (result.axes.size() > axis))
      Reader::fail("a block folds exactly if it has reduce axes");
    in_.expect("=");
    result.set_value(value(parts_.size()));
    if (working_type(result.value->type) != working_type(buffer.type.element))
      Reader::fail("the value is not of the buffer's type");
    if (!written_.insert(result.name).second) Reader::fail("the buffer is written already");
    in_.end_line();
  }

  /// It may use the first `parts` shared parts.
  Value value(std::size_t parts) {
    const Reader::Nesting nesting(in_);
    if (in_.accept("$")) {
      const auto part = static_cast<std::size_t>(in_.integer());
      if (part >= parts) Reader::fail("that part is not defined yet");
      if (!parts_[part].value) parts_[part].value = in_.revisit(parts_[part].offset, [&] { return value(part); });
      return parts_[part].value;
    }
    const std::string word = in_.name();
    if (in_.accept("[")) {
      std::vector<Index> indices;
      in_.list("]", [&] { indices.push_back(in_.index()); });
      if (!written_.contains(word)) Reader::fail(fmt::format("{} is not written before this", quote(word)));
      if (indices.size() != program_.buffer(word).type.rank()) Reader::fail("expected one index for each axis");
      return load(word, program_.buffer(word).type.element, std::move(indices));
    }
    in_.expect("(");
    Value result = applied(word, parts);
    in_.expect(")");
    return result;
  }

  Value applied(const std::string& word, std::size_t parts) {
    const auto next = [&] {
      in_.expect(",");
      return value(parts);
    };
    if (word == "position") return position(in_.index());
    if (word == "if") {
      const Less test = condition();
      Value if_true = next();
      Value if_false = next();
      if (working_type(if_true->type) != working_type(if_false->type)) Reader::fail("the branches' types differ");
      return choice(test, std::move(if_true), std::move(if_false));
    }
    if (word == "lookup") {
      const Index::Atom own = variable('k');
      Value index = next();
      if (!is_integer(index->type) || !in_.known.emplace(own.name, Index::of(own)).second)
        Reader::fail("a lookup sets a new variable to an integer");
      Value inner = next();
      in_.known.erase(own.name);
      return lookup(Index::of(own), std::move(index), std::move(inner));
    }
    const auto* const name = std::ranges::find(function_names, word);
    if (name == function_names.end()) {
      const ir::ElementType type = element_type(word);
      const std::optional<double> constant = in_.real();
      return constant ? number(*constant, type) : cast(value(parts), type);
    }
    const auto function = static_cast<ir::Function>(name - function_names.begin());
    std::vector<Value> operands{value(parts)};
    while (operands.size() < operand_count(function)) operands.push_back(next());
    if (function == ir::Function::select && operands[0]->type != ir::ElementType::boolean)
      Reader::fail("a select needs a condition of type bool");
    for (const Value& operand : std::span(operands).subspan(function == ir::Function::select ? 1 : 0)) {
      if (working_type(operand->type) != working_type(operands.back()->type))
        Reader::fail("the operands' types differ");
    }
    return call(function, std::move(operands));
  }

  struct Part {
    std::size_t offset;
    Value value;
  };

  Reader& in_;
  std::vector<std::size_t> nest_starts_;
  Program program_;
  Substitution sizes_;
  std::set<std::string> written_;
  std::set<std::string> loops_;
  std::vector<Part> parts_;
};

}  // namespace

Program parse_program(std::string_view text, const std::string& file) {
  Reader reader(text, file);
  try {
    return ProgramParser(reader).parse();
  } catch (const Error& error) {
    throw Error(reader.place(), error.what());
  }
}

}  // namespace tautomer::loop
