#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "tautomer/loop/program.hpp"

// Spelling things in C, as far as OpenCL C and CUDA share it. Users' names are identifiers by now, and get a prefix
// that keeps them apart from keywords.
namespace tautomer::codegen {

/// Indented lines.
class Code {
 public:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Arguments>(arguments)...)).push_back('\n');
  }
  /// `header {`, what `body` writes, and `}`.
  template <class Body>
  void braces(std::string_view header, const Body& body) {
    line("{}{}{{", header, header.empty() ? "" : " ");
    ++depth_;
    body();
    --depth_;
    line("}}");
  }
  /// An empty condition always holds.
  template <class Body>
  void guarded(const std::string& condition, const Body& body) {
    if (condition.empty()) return body();
    braces("if (" + condition + ")", body);
  }

  /// A name that is new.
  std::string fresh(std::string_view stem) { return fmt::format("{}{}", stem, names_++); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
  std::size_t names_ = 0;
};

inline std::string size_name(const std::string& name) { return "s_" + name; }
inline std::string buffer_name(const std::string& name) { return "b_" + name; }

/// How an element is stored, and how it is held while it is computed with.
std::string_view stored_type(ir::ElementType type);
std::string_view value_type(ir::ElementType type);

/// Variables that can only be 0 are left out, so their loops need not be written.
std::string c_index(const loop::Index& index);
std::string c_condition(std::span<const loop::Less> conditions);
std::string c_number(double value, ir::ElementType type);
std::string c_string(std::string_view text);
/// Of elements in that shape.
std::string c_bytes(const ir::Shape& shape, ir::ElementType type);

/// Declares each named size from the array `sizes`.
void read_sizes(Code& code, const loop::Program& program, std::string_view sizes);

}  // namespace tautomer::codegen
