#include "flag_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "tautomer/support/text.hpp"

namespace tautomer::api {
namespace {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_.,=-/:").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  // In `$'...'`, a shell reads the escapes that keep control characters off the terminal.
  if (printable(text) != text) {
    std::string escaped;
    for (const char c : text) escaped += c == '\\' || c == '\'' ? std::string{'\\', c} : printable({&c, 1});
    return "$'" + escaped + "'";
  }
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

/// A value that starts with a dash would be taken for a flag of its own.
std::string flag(std::string_view name, const std::string& value) {
  return fmt::format("{}{}{}", name, value.starts_with('-') ? '=' : ' ', shell_word(value));
}

}  // namespace

std::string assume_flags(const ir::SizeValues& sizes) {
  std::vector<std::string> flags;
  for (const auto& [name, size] : sizes) flags.push_back(flag("--assume", fmt::format("{}={}", name, size)));
  return fmt::format("{}", fmt::join(flags, " "));
}

std::string binding_text(const Binding& binding) {
  if (const auto* text = std::get_if<std::string>(&binding)) return std::filesystem::path(*text).filename().string();
  const auto& tensor = std::get<ir::Tensor>(binding);
  if (tensor.element_count() != 1) return to_string(tensor.type());
  return is_float(tensor.element()) ? fmt::format("{}", tensor.real_at(0)) : std::to_string(tensor.integer_at(0));
}

std::vector<std::string> specializing_flags(const OptimizeRequest& request) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : request.bindings) flags.push_back(flag("--bind", name + "=" + binding_text(value)));
  for (const std::string& output : request.outputs) flags.push_back(flag("--output", output));
  for (const std::string& param : request.params) flags.push_back(flag("--param", param));
  for (const auto& [name, extents] : request.input_shapes)
    flags.push_back(flag("--input-shape", fmt::format("{}={}", name, fmt::join(extents, ","))));
  if (request.freeze) flags.emplace_back("--freeze");
  return flags;
}

}  // namespace tautomer::api
