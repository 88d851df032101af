#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tautomer/loop/index.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::loop {

/// The words and indices of a program's text, a line at a time.
class Reader {
 public:
  static constexpr std::size_t max_depth = 500;

  Reader(std::string_view text, const std::string& file) : text_(text), file_(file) { skip_to_line(); }

  /// The spaces before the present line; nothing at the end of the text.
  std::optional<std::size_t> indent() const { return at_ < text_.size() ? std::optional(indent_) : std::nullopt; }
  bool at_line_end() { return peek() == '\n' || peek() == '#'; }
  void end_line();

  /// Ends the line unread, and returns where its rest starts.
  std::size_t skip_line() {
    const std::size_t start = std::exchange(at_, std::min(text_.find('\n', at_), text_.size()));
    skip_to_line();
    return start;
  }
  /// Reads the rest of a line that was skipped.
  template <class Read>
  auto revisit(std::size_t start, const Read& read) {
    const std::size_t present = std::exchange(at_, start);
    auto result = read();
    if (!at_line_end()) fail("expected the end of the line");
    at_ = present;
    return result;
  }

  std::size_t offset() const { return at_; }
  /// For an error about what was read earlier.
  void return_to(std::size_t offset) { at_ = offset; }

  char peek();
  /// A word must be whole.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string name();
  /// Nothing if no number follows.
  std::optional<double> real();
  std::int64_t integer();

  /// A word of `names`, as the enumerator at its position.
  template <class Enumeration, class Names>
  std::optional<Enumeration> accept_among(const Names& names) {
    const auto found = std::ranges::find_if(names, [&](std::string_view one) { return accept(one); });
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enumeration>(found - names.begin()));
  }
  /// Calls `read` for each item up to the closing bracket.
  template <class Read>
  void list(std::string_view closing, const Read& read) {
    if (accept(closing)) return;
    do read();
    while (accept(","));
    expect(closing);
  }

  Index index();
  Size size();

  /// Counts a level of nesting for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Reader& reader) : reader_(reader) {
      if (reader.depth_ == max_depth) reader.fail("this nests too deeply");
      ++reader.depth_;
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --reader_.depth_; }

   private:
    Reader& reader_;
  };

  Location place() const { return locate(file_, text_, at_); }
  /// Throws an `Error` without a place.
  [[noreturn]] static void fail(const std::string& cause) { throw Error(cause); }

  /// What the names in indices stand for.
  Substitution known;

 private:
  void skip_to_line();
  Index product();
  Index primary();

  std::string_view text_;
  const std::string& file_;
  std::size_t at_ = 0;
  std::size_t indent_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace tautomer::loop
