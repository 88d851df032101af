#include <filesystem>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "outputs.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/viewer/page.hpp"

namespace tautomer::cli {
namespace {

struct ViewFlags {
  std::string input;
  std::string output;
};

std::string page_of_rules(const rewrite::RuleSet& rules, const std::string& title, bool is_core = false) {
  if (rules.empty()) warn(rewrite::no_rules_warning(title));
  return viewer::rules_page(rules, title, is_core);
}

std::string page_of_json(const std::string& text, const std::string& path, const std::string& title) {
  const Json document = parse_json(text, path);
  const Json* format = document.is_object() ? document.find("format") : nullptr;
  const std::string name = format != nullptr && format->is_string() ? format->as_string() : "";
  if (name == "tautomer-rules") return page_of_rules(rewrite::parse_rules_json(text, path), title);
  if (name != "tautomer-optimize-report") {
    throw Error(path, R"(expected "format": "tautomer-rules" or "tautomer-optimize-report")");
  }
  return at_place(path, [&] { return viewer::report_page(document); });
}

std::string page_of(const std::string& input) {
  const std::string title = input == "-" ? "standard input" : std::filesystem::path(input).filename().string();
  std::error_code ignored;
  if (rewrite::is_builtin_set(input) || (input != "-" && !std::filesystem::exists(input, ignored))) {
    return page_of_rules(rewrite::load_rules(input), title, input == "core");
  }
  const std::string extension = extension_of(input);
  if (extension == ".onnx" || extension == ".tg") {
    throw Error(input, "this is a graph: 'tautomer show' prints it, and 'tautomer optimize --html' writes its report");
  }
  // Read once, since it may be a pipe.
  const std::string text = read_text(input);
  if (extension == ".json" || trimmed(text).starts_with('{')) {
    return page_of_json(text, input, title);
  }
  return page_of_rules(rewrite::parse_rules_text(text, input), title);
}

Exit run_view(const ViewFlags& flags) {
  viewer::check_available();
  check_outputs(rule_files({flags.input}), {flags.output});
  write_file(flags.output, page_of(flags.input));
  return Exit::yes;
}

}  // namespace

Command view_command() {
  const auto flags = std::make_shared<ViewFlags>();
  return {
      .name = "view",
      .summary = "Write a rule set or a report as a page that works from the file alone",
      .example = "tautomer view synthesized -o rules.html",
      .arguments = {{"SET_OR_REPORT", &flags->input, "FILE",
                     "A rule file, 'synthesized' or 'core'; or a report of 'optimize'", true},
                    {"-o,--output", &flags->output, "PAGE.html", "Where to write the page", true}},
      .run = [flags] { return run_view(*flags); },
  };
}

}  // namespace tautomer::cli
