#include <fmt/core.h>

#include <filesystem>

#include "flag_text.hpp"
#include "known_sizes.hpp"
#include "savings.hpp"
#include "tautomer/api/optimize_file.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/rewrite/vocabulary.hpp"

namespace tautomer::api {
namespace {

using optimize::Declined;
using optimize::Work;

template <class Item>
Json::Array array_of(const std::vector<Item>& items) {
  return Json::Array(items.begin(), items.end());
}

Json::Object work_json(const std::optional<Work>& work, const ir::Substitution& known) {
  if (!work) return {{"flops", nullptr}, {"flops_assumed", nullptr}, {"operators", nullptr}, {"bytes_moved", nullptr}};
  const ir::Size assumed = at_known(work->flops, known);
  return {{"flops", to_string(work->flops)},
          {"flops_assumed", assumed.is_constant() ? Json(assumed.constant_part()) : Json()},
          {"operators", work->operators},
          {"bytes_moved", to_string(work->bytes)}};
}

template <class Map>
Json::Object object_of(const Map& map) {
  return Json::Object(map.begin(), map.end());
}

Json graph_json(const std::optional<Work>& work, const FileSize& size, std::optional<double> seconds,
                std::optional<double> example_seconds, const ir::Substitution& known) {
  Json::Object members = work_json(work, known);
  members.emplace_back("nodes", size.nodes);
  members.emplace_back("file_bytes", size.bytes);
  members.emplace_back("estimated_seconds", seconds);
  members.emplace_back("constant_nodes", constant_nodes(size));
  members.emplace_back("by_operator", object_of(size.operators));
  members.emplace_back("example_seconds", example_seconds);
  return members;
}

Json sizes_json(const OptimizeRequest& request, const OptimizeResult& result, const ir::Substitution& known) {
  Json::Array sizes;
  for (const std::string& name : example_names(result)) {
    const char* source = request.assumed.contains(name) ? "assumed" : known.contains(name) ? "pinned" : "example";
    sizes.emplace_back(Json::Object{{"name", name},
                                    {"value", result.report.example.at(name)},
                                    {"source", source},
                                    {"depends_on_data", std::ranges::count(result.data_sizes, name) != 0}});
  }
  return sizes;
}

Json savings_json(const OptimizeResult& result) {
  Json::Array rows;
  for (const Saving& row : savings_of(result)) {
    rows.emplace_back(Json::Object{{"kind", row.kind},
                                   {"what", row.what},
                                   {"place", row.place.empty() ? Json() : Json(row.place)},
                                   {"flops", to_string(row.work.flops)},
                                   {"bytes_moved", to_string(row.work.bytes)},
                                   {"nodes", row.work.operators},
                                   {"time_share", row.time_share},
                                   {"rewrites", array_of(row.rewrites)}});
  }
  return rows;
}

Json rule_texts_json(const optimize::Report& report) {
  Json::Object texts;
  for (const auto& [name, text] : report.rule_texts) {
    texts.emplace_back(name, text.summary.empty() ? Json::Object{{"lhs", text.lhs},
                                                                 {"rhs", text.rhs},
                                                                 {"shapes", text.shapes},
                                                                 {"when", text.when.empty() ? Json() : Json(text.when)}}
                                                  : Json::Object{{"summary", text.summary}});
  }
  return texts;
}

Json advice_json(const std::optional<optimize::Advice>& advice) {
  if (!advice) return nullptr;
  return Json::Object{{"assume", object_of(advice->assumed)},
                      {"flags", assume_flags(advice->assumed)},
                      {"share", advice->share},
                      {"declined", array_of(advice->declined)}};
}

Json flags_json(const OptimizeRequest& request) {
  Json::Object bindings;
  for (const auto& [name, value] : request.bindings) bindings.emplace_back(name, binding_text(value));
  Json::Object shapes;
  for (const auto& [name, extents] : request.input_shapes) shapes.emplace_back(name, array_of(extents));
  return Json::Object{{"bind", bindings},
                      {"output", array_of(request.outputs)},
                      {"param", array_of(request.params)},
                      {"freeze", request.freeze},
                      {"input_shape", shapes},
                      {"dispatch", request.dispatch}};
}

const char* kind_name(ir::ValueKind kind) {
  switch (kind) {
    case ir::ValueKind::input: return "input";
    case ir::ValueKind::param: return "param";
    case ir::ValueKind::constant: return "constant";
    case ir::ValueKind::result: break;
  }
  return "operation";
}

const char* cause_name(Declined::Cause cause) {
  switch (cause) {
    case Declined::Cause::sizes: return "sizes";
    case Declined::Cause::fusion: return "fusion";
    case Declined::Cause::numerics: return "numerics";
    case Declined::Cause::time: return "time";
    case Declined::Cause::memory: return "memory";
    case Declined::Cause::check: break;
  }
  return "check";
}

Json value_json(const optimize::Trace::Value& value, const std::string& name) {
  const std::optional<ir::Tensor> number = value.operation ? rewrite::scalar_constant(*value.operation) : std::nullopt;
  std::string attributes = value.operation ? attributes_text(*value.operation) : "";
  if (number)
    attributes =
        is_float(number->element()) ? fmt::format("{}", number->real_at(0)) : std::to_string(number->integer_at(0));
  return Json::Object{{"name", name.empty() ? Json() : Json(name)},
                      {"type", to_string(value.type)},
                      {"kind", kind_name(value.kind)},
                      {"op", value.operation && !number ? Json(value.operation->name()) : Json()},
                      {"attributes", attributes},
                      {"operands", array_of(value.operands)}};
}

Json trace_graph_json(const optimize::Rewrite& rewrite) {
  const optimize::Trace& trace = *rewrite.trace;
  Json::Array values;
  for (std::size_t index = 0; index < trace.values.size(); ++index)
    values.push_back(value_json(trace.values[index], rewrite.value_names[index]));
  return Json::Object{{"values", values}, {"before", array_of(trace.before)}, {"after", array_of(trace.after)}};
}

Json steps_json(const optimize::Trace& trace) {
  if (!trace.steps) return nullptr;
  Json::Array steps;
  for (const auto& [rule, forward, results] : *trace.steps)
    steps.emplace_back(Json::Object{{"rule", rule}, {"forward", forward}, {"results", array_of(results)}});
  return steps;
}

Json::Object rewrite_json(const optimize::Rewrite& rewrite, const ir::Substitution& known) {
  return {{"nodes", array_of(rewrite.nodes)},         {"before", work_json(rewrite.before, known)},
          {"after", work_json(rewrite.after, known)}, {"saving", work_json(saved_by(rewrite), known)},
          {"rules", array_of(rewrite.rules)},         {"graph", trace_graph_json(rewrite)},
          {"steps", steps_json(*rewrite.trace)},      {"effect", rewrite.effect}};
}

Json declined_json(const Declined& declined, const ir::Substitution& known) {
  Json::Object members = rewrite_json(declined.rewrite, known);
  members.emplace_back("cause", cause_name(declined.cause));
  members.emplace_back("cheaper_when", declined.cheaper_when.empty() ? Json() : Json(to_string(declined.cheaper_when)));
  members.emplace_back("detail", declined.detail.empty() ? Json() : Json(declined.detail));
  members.emplace_back("cost_before", to_string(declined.cost_before));
  members.emplace_back("cost_after", to_string(declined.cost_after));

  return members;
}

}  // namespace

Json report_json(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  const ir::Substitution known = known_sizes(request, result);
  Json::Object dims;
  for (const auto& [name, range] : result.dims) dims.emplace_back(name, Json::Array{range.low, range.high});
  Json::Array rewrites;
  for (const optimize::Rewrite& rewrite : report.applied) {
    Json::Object members = rewrite_json(rewrite, known);
    members.emplace_back("dispatched_when",
                         rewrite.dispatched_when.empty() ? Json() : Json(to_string(rewrite.dispatched_when)));
    members.emplace_back("proof", rewrite.tested_rules.empty() ? "proved" : "tested");
    members.emplace_back("tested_rules", array_of(rewrite.tested_rules));
    rewrites.emplace_back(std::move(members));
  }
  Json::Array regrets;
  for (const auto& [sizes, factor] : report.regrets)
    regrets.emplace_back(Json::Object{{"sizes", Json::Object(sizes.begin(), sizes.end())}, {"factor", factor}});
  Json::Array kernels;
  for (const optimize::KernelUse& use : report.kernels) {
    kernels.emplace_back(Json::Object{{"name", use.name},
                                      {"nodes", array_of(use.nodes)},
                                      {"seconds_before", use.seconds_before},
                                      {"seconds_after", use.seconds_after}});
  }
  Json::Array declined;
  for (const Declined& one : report.declined) declined.push_back(declined_json(one, known));

  return Json::Object{
      {"format", "tautomer-optimize-report"},
      {"version", 1},
      {"input", std::filesystem::path(request.input).filename().string()},
      {"changed", result.changed},
      {"finished", report.finished},
      {"dims", dims},
      {"assumed", Json::Object(request.assumed.begin(), request.assumed.end())},
      {"target", request.target},
      {"op_cost", request.op_cost},
      {"numerics", request.numerics == optimize::Numerics::exact ? "exact" : "real"},
      {"before", graph_json(report.before, result.before, report.seconds_before, report.example_seconds_before, known)},
      {"after", graph_json(report.after, result.after, report.seconds_after, report.example_seconds_after, known)},
      {"merged", report.merged},
      {"folded", report.folded},
      {"too_large_to_fold", report.too_large_to_fold},
      {"rewrites", rewrites},
      {"kernels", kernels},
      {"declined", declined},
      {"dearer_elsewhere", regrets},
      {"warnings", array_of(warnings(result))},
      {"flags", flags_json(request)},
      {"sizes", sizes_json(request, result, known)},
      {"savings", savings_json(result)},
      {"unmodelled", object_of(report.unmodelled)},
      {"uncounted", object_of(report.uncounted)},
      {"advice", advice_json(report.advice)},
      {"rule_texts", rule_texts_json(report)},
  };
}

}  // namespace tautomer::api
