#include "report_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "tautomer/support/error.hpp"

namespace tautomer::viewer {
namespace {

constexpr std::string_view format_name = "tautomer-optimize-report";
constexpr std::int64_t format_version = 1;

/// A part of the report that knows where it is.
class Part {
 public:
  Part(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  bool is_null() const { return json_.is_null(); }
  bool has(std::string_view key) const {
    const Json* member = located([&] { return json_.find(key); });
    return member != nullptr && !member->is_null();
  }
  Part operator[](std::string_view key) const {
    return {*located([&] { return &json_.at(key); }), fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
  }
  std::vector<Part> items() const {
    std::vector<Part> parts;
    for (const Json& item : *located([&] { return &json_.as_array(); })) {
      parts.emplace_back(item, fmt::format("{}[{}]", path_, parts.size()));
    }
    return parts;
  }
  std::vector<Part> members() const {
    std::vector<Part> parts;
    for (const auto& [key, member] : *located([&] { return &json_.as_object(); })) {
      parts.emplace_back(member, fmt::format("{}[{}]", path_, quote(key)));
    }
    return parts;
  }

  double number() const {
    return located([&] { return json_.as_number(); });
  }
  std::int64_t integer() const {
    return located([&] { return json_.as_integer(); });
  }
  bool flag() const {
    return located([&] { return json_.as_bool(); });
  }
  std::string_view text() const {
    return located([&] { return std::string_view(json_.as_string()); });
  }
  std::size_t count() const {
    const std::int64_t number = integer();
    if (number < 0) fail(fmt::format("expected a number from 0 up, found {}", number));
    return static_cast<std::size_t>(number);
  }

  [[noreturn]] void fail(const std::string& cause) const { throw path_.empty() ? Error(cause) : Error(path_, cause); }

 private:
  template <class Read>
  std::invoke_result_t<Read> located(const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  const Json& json_;
  std::string path_;
};

void check_choice(const Part& part, std::initializer_list<std::string_view> choices) {
  if (std::ranges::find(choices, part.text()) != choices.end()) return;
  std::string list;
  for (const std::string_view choice : choices) list += (list.empty() ? "" : ", ") + quote(choice);
  part.fail(fmt::format("expected one of {}, found {}", list, quote(part.text())));
}

void check_texts(const Part& list) {
  for (const Part& item : list.items()) item.text();
}

void check_optional_texts(const Part& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (object.has(key)) object[key].text();
  }
}

void check_indices(const Part& list, std::size_t end) {
  for (const Part& item : list.items()) {
    if (item.count() >= end) item.fail(fmt::format("expected an index below {}, found {}", end, item.count()));
  }
}

void check_work(const Part& work) {
  check_optional_texts(work, {"flops", "bytes_moved"});
  if (work.has("operators")) work["operators"].count();
}

/// Returns the number of values.
std::size_t check_graph(const Part& graph) {
  std::size_t earlier = 0;
  for (const Part& value : graph["values"].items()) {
    check_choice(value["kind"], {"input", "param", "constant", "operation"});
    check_optional_texts(value, {"name", "op"});
    value["type"].text();
    value["attributes"].text();
    check_indices(value["operands"], earlier++);
  }
  check_indices(graph["before"], earlier);
  check_indices(graph["after"], earlier);
  return earlier;
}

void check_rewrite(const Part& rewrite) {
  check_texts(rewrite["nodes"]);
  check_texts(rewrite["rules"]);
  check_optional_texts(rewrite, {"effect", "dispatched_when", "proof"});
  check_work(rewrite["before"]);
  check_work(rewrite["after"]);
  if (!rewrite.has("graph")) return;
  const std::size_t values = check_graph(rewrite["graph"]);
  if (!rewrite.has("steps")) return;
  for (const Part& step : rewrite["steps"].items()) {
    step["rule"].text();
    step["forward"].flag();
    check_indices(step["results"], values);
  }
}

void check_format(const Json& report) {
  const Json* format = report.is_object() ? report.find("format") : nullptr;
  if (format == nullptr || !format->is_string() || format->as_string() != format_name) {
    throw Error(fmt::format(R"(not a report of 'optimize': it lacks "format": "{}")", format_name));
  }
  const std::size_t version = Part(report, "")["version"].count();
  if (version > format_version) {
    throw Error(fmt::format("version {} of the format {} is newer than this program, which reads version {}", version,
                            format_name, format_version));
  }
  if (version == 0) throw Error(fmt::format("the format {} has no version 0", format_name));
}

void check_options(const Part& report) {
  for (const Part& range : report["dims"].members()) {
    const std::vector<Part> bounds = range.items();
    if (bounds.size() != 2) range.fail("expected [LO, HI]");
    const std::size_t low = bounds[0].count();
    if (!bounds[1].is_null() && bounds[1].count() < low) range.fail("a range needs LO <= HI");
  }
  for (const Part& size : report["assumed"].members()) size.count();
  report["op_cost"].count();
  check_choice(report["numerics"], {"real", "exact"});
}

void check_counts(const Part& object, std::string_view key) {
  for (const Part& count : object.has(key) ? object[key].members() : std::vector<Part>()) count.count();
}

void check_flags(const Part& flags) {
  for (const Part& value : flags["bind"].members()) value.text();
  for (const char* key : {"output", "param"}) check_texts(flags[key]);
  for (const char* key : {"freeze", "dispatch"}) flags[key].flag();
  for (const Part& shape : flags["input_shape"].members()) {
    for (const Part& size : shape.items()) size.count();
  }
}

/// The members that the first reports lacked.
void check_account(const Part& report) {
  const auto items = [&](std::string_view key) { return report.has(key) ? report[key].items() : std::vector<Part>(); };
  for (const Part& size : items("sizes")) {
    size["name"].text();
    size["value"].count();
    size["depends_on_data"].flag();
    check_choice(size["source"], {"assumed", "pinned", "example"});
  }
  const std::size_t rewrites = items("rewrites").size();
  for (const Part& row : items("savings")) {
    for (const char* key : {"kind", "what", "flops", "bytes_moved"}) row[key].text();
    check_optional_texts(row, {"place"});
    row["nodes"].integer();
    row["time_share"].number();
    check_indices(row["rewrites"], rewrites);
  }
  for (const char* key : {"unmodelled", "uncounted"}) check_counts(report, key);
  for (const Part& text : report.has("rule_texts") ? report["rule_texts"].members() : std::vector<Part>())
    check_optional_texts(text, {"lhs", "rhs", "shapes", "when", "summary"});
  if (!report.has("advice")) return;
  report["advice"]["flags"].text();
  report["advice"]["share"].number();
}

}  // namespace

void check_report(const Json& report) {
  check_format(report);
  const Part root(report, "");
  check_options(root);
  check_optional_texts(root, {"input", "target"});
  for (const char* key : {"changed", "finished"}) root[key].flag();
  for (const char* key : {"merged", "folded", "too_large_to_fold"}) root[key].count();
  for (const char* key : {"before", "after"}) {
    check_work(root[key]);
    root[key]["nodes"].count();
    root[key]["file_bytes"].count();
    if (root[key].has("constant_nodes")) root[key]["constant_nodes"].count();
    if (root[key].has("example_seconds")) root[key]["example_seconds"].number();
    check_counts(root[key], "by_operator");
  }
  for (const Part& rewrite : root["rewrites"].items()) check_rewrite(rewrite);
  for (const Part& declined : root["declined"].items()) {
    check_rewrite(declined);
    declined["cause"].text();
    check_optional_texts(declined, {"cheaper_when", "detail", "cost_before", "cost_after"});
  }
  check_texts(root["warnings"]);
  check_account(root);
  if (root.has("flags")) check_flags(root["flags"]);
}

}  // namespace tautomer::viewer
