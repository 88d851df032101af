#include "tautomer/support/json.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "tautomer/support/error.hpp"
#include "tautomer/support/utf8.hpp"

namespace tautomer {
namespace {

void write_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const char c = text.front();
    if (length == 0) {
      out += "\\ufffd";
    } else if (c == '"' || c == '\\') {
      (out += '\\') += c;
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  out += '"';
}

class JsonWriter {
 public:
  explicit JsonWriter(int open_levels) : open_levels_(open_levels) {}

  void value(const Json& json, int level) {
    if (json.is_array()) {
      container("[]", json.as_array(), level, [&](const Json& item) { value(item, level + 1); });
    } else if (json.is_object()) {
      container("{}", json.as_object(), level, [&](const auto& member) {
        write_string(out_, member.first);
        out_ += ": ";
        value(member.second, level + 1);
      });
    } else if (json.is_string()) {
      write_string(out_, json.as_string());
    } else if (json.is_bool()) {
      out_ += json.as_bool() ? "true" : "false";
    } else if (json.is_integer()) {
      out_ += std::to_string(json.as_integer());
    } else if (json.is_number() && std::isfinite(json.as_number())) {
      out_ += fmt::format("{}", json.as_number());
    } else {
      out_ += "null";
    }
  }

  std::string finish() { return std::move(out_ += '\n'); }

 private:
  template <class Items, class WriteItem>
  void container(std::string_view brackets, const Items& items, int level, const WriteItem& write_item) {
    const bool open = level < open_levels_ && !items.empty();
    out_ += brackets[0];
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) out_ += open ? "," : ", ";
      if (open) start_line(level + 1);
      write_item(items[i]);
    }
    if (open) start_line(level);
    out_ += brackets[1];
  }

  void start_line(int level) { (out_ += '\n').append(2 * static_cast<std::size_t>(level), ' '); }

  int open_levels_;
  std::string out_;
};

}  // namespace

Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

void Json::refuse(std::string_view wanted) const {
  static constexpr std::array kinds{"null", "a boolean", "an integer", "a number", "a string", "an array", "an object"};
  throw Error(fmt::format("expected {}, found {}", wanted, kinds.at(value_.index())));
}

bool Json::as_bool() const {
  if (!is_bool()) refuse("true or false");
  return std::get<bool>(value_);
}

std::int64_t Json::as_integer() const {
  if (!is_integer()) refuse("an integer");
  return std::get<std::int64_t>(value_);
}

double Json::as_number() const {
  if (!is_number()) refuse("a number");
  return is_integer() ? static_cast<double>(as_integer()) : std::get<double>(value_);
}

const std::string& Json::as_string() const {
  if (!is_string()) refuse("a string");
  return std::get<std::string>(value_);
}

const Json::Array& Json::as_array() const {
  if (!is_array()) refuse("an array");
  return std::get<Array>(value_);
}

const Json::Object& Json::as_object() const {
  if (!is_object()) refuse("an object");
  return std::get<Object>(value_);
}

const Json* Json::find(std::string_view key) const {
  for (const auto& [name, member] : as_object()) {
    if (name == key) return &member;
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  const Json* member = find(key);
  if (member == nullptr) throw Error(fmt::format("the key {} is missing", quote(key)));
  return *member;
}

std::string Json::dump(int open_levels) const {
  JsonWriter writer(open_levels);
  writer.value(*this, 0);
  return writer.finish();
}

}  // namespace tautomer
