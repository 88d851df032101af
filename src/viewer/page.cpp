#include "tautomer/viewer/page.hpp"

#include <fmt/core.h>

#include <cassert>

#include "call_shapes.hpp"
#include "report_check.hpp"
#include "tautomer/optimize/rules.hpp"
#include "tautomer/rewrite/rule_export.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/rewrite/rule_place.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::viewer {

/// What bundle.js wrote, which the build embeds. Empty without the feature.
std::string_view viewer_page_text();

namespace {

constexpr std::string_view data_marker = "@DATA@";

/// The page with `json` in its data block. Without a `<`, no user's text can end the block or open a comment in it.
std::string page_with(std::string_view json) {
  const std::string_view frame = viewer_page_text();
  const std::size_t marker = frame.find(data_marker);
  assert(marker != std::string_view::npos);
  std::string page(frame.substr(0, marker));
  for (const char c : json) {
    if (c == '<') {
      page += "\\u003c";
    } else {
      page += c;
    }
  }
  return page += frame.substr(marker + data_marker.size());
}

/// The `Known` of app/rules/rule.ts.
Json known_about(const rewrite::Identity& identity) {
  Json::Array operators;
  for (const ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (const ir::Term::Node& node : side->nodes) {
      const auto* call = std::get_if<ir::Term::Call>(&node);
      if (call != nullptr && call->operation != ir::several_outputs()) operators.emplace_back(call->operation.name());
    }
  }
  return Json::Object{{"operators", std::move(operators)}, {"shapes", call_shapes(identity)}};
}

/// The `Signature` of app/notation/operators.ts for each operator, by which the page checks the files opened in it.
Json operators_json() {
  Json::Object signatures;
  for (const ir::Operator* op : ir::builtin_operators().all()) {
    Json::Object attributes;
    for (const ir::AttributeSpec& spec : op->attributes) attributes.emplace_back(spec.name, spec.required);
    signatures.emplace_back(op->name,
                            Json::Object{{"least", op->min_operands},
                                         {"most", op->max_operands == ir::any_count ? Json() : Json(op->max_operands)},
                                         {"attributes", std::move(attributes)}});
  }
  return signatures;
}

}  // namespace

void check_available() {
  if (!viewer_page_text().empty()) return;
  throw Error("this build has no viewer: install Node 18 or later and npm, and build with -Dviewer=enabled");
}

std::string rules_page(const rewrite::RuleSet& rules, std::string_view title, bool is_core) {
  check_available();
  rewrite::RuleSet costed = rewrite::with_directions(rules);
  // Its text format cannot say so, and a test proves each.
  for (rewrite::Rule& rule : is_core ? std::span(costed) : std::span<rewrite::Rule>())
    rule.proof = rewrite::Proof::all_sizes;
  Json::Array known;
  for (const rewrite::Rule& rule : costed) {
    known.push_back(at_rule(rule, [&] { return known_about(rule.identity); }));
  }
  Json::Array computed;
  for (const auto& [name, summary] : is_core ? optimize::computed_rules() : std::vector<optimize::ComputedRule>())
    computed.emplace_back(Json::Object{{"name", name}, {"summary", summary}});
  return page_with(fmt::format(R"({{"title": {}, "operators": {}, "computed": {}, "known": {}, "set": {}}})",
                               Json(title).dump(), operators_json().dump(0), Json(std::move(computed)).dump(0),
                               Json(std::move(known)).dump(0), rewrite::write_rules_json(costed)));
}

std::string report_page(const Json& report) {
  check_available();
  check_report(report);
  return page_with(fmt::format(R"({{"report": {}}})", report.dump(0)));
}

}  // namespace tautomer::viewer
