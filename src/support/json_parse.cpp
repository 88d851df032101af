#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer {
namespace {

/// Builds a `Json` from the parser's events, with no tree in between.
class JsonBuilder {
 public:
  JsonBuilder(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(std::int64_t value) { return put(value); }
  bool number_unsigned(std::uint64_t value) {
    return value > std::numeric_limits<std::int64_t>::max() ? put(static_cast<double>(value)) : put(value);
  }
  bool number_float(double value, const std::string& /*text*/) { return put(value); }
  bool string(std::string& value) { return put(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }
  bool key(std::string& name) {
    open_.back().members.emplace_back(std::move(name), nullptr);
    return true;
  }
  bool end_object() { return close(std::move(open_.back().members)); }
  bool end_array() { return close(std::move(open_.back().items)); }

  bool parse_error(std::size_t position, const std::string& token, const std::exception& error) {
    const Location place = locate(file_, text_, position == 0 ? 0 : position - 1);
    if (position > text_.size()) throw Error(place, "not valid JSON: the text ends too early");
    // The library's message reads "[id] context - cause; last read: 'token'".
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause = dash == std::string_view::npos ? "a number out of range" : cause.substr(dash + 3);
    cause = cause.substr(0, cause.find("; last read"));
    throw Error(place, fmt::format("not valid JSON: {} (near {})", cause, quote(token)));
  }

  Json take() { return std::move(result_); }

 private:
  struct Container {
    bool is_object;
    Json::Object members;
    Json::Array items;
  };

  bool open(bool is_object) {
    if (open_.size() == max_json_depth) throw Error(file_, fmt::format("JSON nests deeper than {}", max_json_depth));
    open_.push_back({is_object, {}, {}});
    return true;
  }

  bool close(Json container) {
    open_.pop_back();
    return put(std::move(container));
  }

  bool put(Json value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().is_object) {
      open_.back().members.back().second = std::move(value);
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  std::string_view text_;
  std::string file_;
  std::vector<Container> open_;
  Json result_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file) {
  JsonBuilder builder(text, file);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take();
}

Json read_json(const std::string& path) { return parse_json(read_text(path), path); }

}  // namespace tautomer
