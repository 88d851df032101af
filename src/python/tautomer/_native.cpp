// The api layer for Python, in plain values: documents cross as JSON text, and tensors as bytes. `_native.pyi` gives
// the types. Whatever may take long releases the GIL, and so touches no Python object.
#include "_native.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <tuple>

#include "tautomer/api/graph_file.hpp"
#include "tautomer/api/identity.hpp"
#include "tautomer/api/memory_limit.hpp"
#include "tautomer/api/optimization.hpp"
#include "tautomer/api/rule_sets.hpp"
#include "tautomer/api/synthesis.hpp"
#include "tautomer/optimize/kernel_work.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/viewer/page.hpp"

namespace tautomer::python {
namespace {

namespace py = pybind11;
using WithoutGil = py::call_guard<py::gil_scoped_release>;
using Strings = std::vector<std::string>;
using Bounds = std::map<std::string, std::pair<std::int64_t, std::optional<std::int64_t>>>;
/// An element type, extents and bytes.
using RawTensor = std::tuple<std::string, ir::Extents, std::string>;

/// Names in a model need not be UTF-8, and a message that holds one must still arrive.
py::str decoded(std::string_view text) {
  PyObject* result = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(result);
}

/// A report, its summary and its warnings.
struct Outcome {
  std::string json;
  std::string summary;
  Strings warnings;
};

void define_common(py::module_& module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      PyErr_SetObject(py::module_::import("tautomer._errors").attr("Error").ptr(), decoded(error.what()).ptr());
    }
  });
  py::class_<Outcome>(module, "Outcome")
      .def_property_readonly("json", [](const Outcome& outcome) { return decoded(outcome.json); })
      .def_property_readonly("summary", [](const Outcome& outcome) { return decoded(outcome.summary); })
      .def_property_readonly("warnings", [](const Outcome& outcome) {
        py::list lines;
        for (const std::string& line : outcome.warnings) lines.append(decoded(line));
        return lines;
      });
  py::class_<Search>(module, "Search").def(py::init<int, std::optional<double>>()).def("cancel", [](Search& search) {
    search.cancelled = true;
  });
  module.attr("version") = TAUTOMER_VERSION;
}

void define_request(py::module_& module) {
  using Request = api::OptimizeRequest;
  py::class_<Request>(module, "Request")
      .def(py::init([](std::string input, std::string output) {
        return Request{.input = std::move(input), .output = std::move(output)};
      }))
      .def_readwrite("rules", &Request::rules)
      .def_readwrite("skipped_rules", &Request::skipped_rules)
      .def_readwrite("assumed", &Request::assumed)
      .def_readwrite("params", &Request::params)
      .def_readwrite("outputs", &Request::outputs)
      .def_readwrite("input_shapes", &Request::input_shapes)
      .def_readwrite("kept_nodes", &Request::kept_nodes)
      .def_readwrite("target", &Request::target)
      .def_readwrite("profile", &Request::profile)
      .def_readwrite("dispatch", &Request::dispatch)
      .def_readwrite("kernels", &Request::kernels)
      .def_readwrite("instructions", &Request::instructions)
      .def_readwrite("op_cost", &Request::op_cost)
      .def_readwrite("max_growth_percent", &Request::max_growth_percent)
      .def_readwrite("freeze", &Request::freeze)
      .def("keep_every_bit", [](Request& request) { request.numerics = optimize::Numerics::exact; })
      .def("promise", [](Request& request, const std::string& name, std::int64_t low,
                         std::optional<std::int64_t> high) { request.dims[name] = {low, high}; })
      .def("bind_text",
           [](Request& request, const std::string& name, const std::string& text) { request.bindings[name] = text; })
      .def("bind_tensor", [](Request& request, const std::string& name, RawTensor raw) {
        auto& [element, extents, bytes] = raw;
        request.bindings[name] = ir::Tensor(ir::parse_element_type(element), std::move(extents), std::move(bytes));
      });
}

py::list inputs_of(const api::Signature& signature) {
  py::list inputs;
  for (const auto& [name, type, has_default] : signature.inputs) {
    Strings shape;
    for (const ir::Size& size : type.shape) shape.push_back(to_string(size));
    const std::string_view element = type.element == ir::ElementType::other ? "other" : to_string(type.element);
    inputs.append(py::make_tuple(name, element, type.ranked ? std::optional(shape) : std::nullopt, has_default));
  }
  return inputs;
}

Bounds sizes_of(const api::Signature& signature) {
  Bounds bounds;
  for (const onnx::Input& input : signature.inputs) {
    Strings names;
    for (const ir::Size& size : input.type.shape) collect_names(size, names);
    for (const std::string& name : names)
      bounds[name] = {signature.ranges.of(name).low, signature.ranges.of(name).high};
  }
  return bounds;
}

py::dict bindings_of(const api::Signature& signature) {
  py::dict bindings;
  for (const auto& [name, tensor] : signature.bindings) {
    const py::bytes bytes(tensor.bytes().data(), tensor.bytes().size());
    bindings[py::str(name)] = py::make_tuple(to_string(tensor.element()), tensor.extents(), bytes);
  }
  return bindings;
}

Outcome write(const api::Optimization& optimization, const std::string& path) {
  const api::OptimizeResult result = optimization.write(path);
  return {api::report_json(optimization.request(), result).dump(), api::summary(optimization.request(), result),
          api::warnings(result)};
}

void define_optimization(py::module_& module) {
  using api::Optimization;
  const auto optimize = [](api::OptimizeRequest request, const Search& search) {
    request.threads = search.threads;
    request.stop = search.stop;
    return Optimization(std::move(request));
  };
  py::class_<api::Signature>(module, "Signature")
      .def("inputs", inputs_of)
      .def("sizes", sizes_of)
      .def("bindings", bindings_of);
  py::class_<Optimization>(module, "Optimization")
      .def("write", write, WithoutGil())
      .def("write_kernels", &Optimization::write_kernels, WithoutGil())
      .def("selections", [](const Optimization& done) { return done.request().outputs; })
      .def("signature", [](const Optimization& done) { return done.signature(); });
  module.def("read_signature", api::read_signature, WithoutGil());
  module.def("optimize", optimize, WithoutGil());
  module.def("is_text_graph",
             [](const std::string& path) { return api::graph_format(path) == api::GraphFormat::text; });
  module.def(
      "text_graph_to_onnx",
      [](const std::string& from, const std::string& to) { onnx::Writer().write(api::read_graph(from), to); },
      WithoutGil());
  module.def("evaluate_size", [](const std::string& text, const ir::SizeValues& values) {
    return evaluate(ir::parse_size(text, {}), values);
  });
  module.def("report_page", [](const std::string& json) { return viewer::report_page(parse_json(json, "report")); });
}

void define_calibration(py::module_& module) {
  module.def("kernel_work", [](const std::string& path) {
    const ir::Graph graph = api::read_graph(path);
    std::vector<std::pair<std::string, std::array<double, target::work_terms.size()>>> all;
    for (const target::KernelWork& work : optimize::kernel_work(graph)) all.emplace_back(work.kernel, work.amounts());
    return all;
  });
  module.def("write_json",
             [](const std::string& path, const std::string& json) { write_file(path, parse_json(json, path).dump()); });
  module.attr("work_terms") = Strings(target::work_terms.begin(), target::work_terms.end());
}

/// A rule set, and the name that it was loaded by.
struct Rules {
  rewrite::RuleSet rules;
  std::string name;
};

/// The text, and the name and reason of each rule that was left out.
std::pair<std::string, std::vector<std::pair<std::string, std::string>>> export_rules(const Rules& set,
                                                                                      const std::string& format,
                                                                                      bool directed) {
  rewrite::Export exported = api::export_rules(set.rules, set.name, api::parse_export_format(format), directed);
  std::vector<std::pair<std::string, std::string>> omitted;
  for (const auto& [name, reason] : exported.omitted) omitted.emplace_back(name, reason);
  return {std::move(exported.text), std::move(omitted)};
}

void define_rules(py::module_& module) {
  const auto load = [](const std::string& name) { return Rules{rewrite::load_rules(name), name}; };
  const auto parse = [](const std::string& json, const std::string& name) {
    Rules set{rewrite::parse_rules_json(json, ""), name};
    for (rewrite::Rule& rule : set.rules) rule.place.clear();  // The user never saw this text.
    return set;
  };
  const auto list = [](const Rules& set) { return api::list_rules(set.rules, set.name); };
  const auto page = [](const Rules& set, const std::string& title) {
    return viewer::rules_page(set.rules, title, set.name == "core");
  };
  py::class_<Rules>(module, "Rules")
      .def_static("load", load, WithoutGil())
      .def_static("parse", parse, WithoutGil())
      .def("lines", list, WithoutGil())
      .def("export", export_rules, WithoutGil())
      .def("page", page, WithoutGil());
  module.def("is_builtin_set", rewrite::is_builtin_set);
}

std::pair<std::string, Outcome> synthesize(std::optional<std::int64_t> max_ops, std::optional<std::int64_t> max_rank,
                                           const Strings& ops, const std::string& shapes, const std::string& recipe,
                                           bool general, const std::string& checkpoint, const std::string& memory_limit,
                                           const Search& search) {
  const synth::Synthesis result =
      synth::synthesize(api::workloads_of({max_ops, max_rank, ops, shapes, recipe, general}),
                        {.threads = search.threads,
                         .memory_limit = api::parse_memory_limit(memory_limit),
                         .checkpoint = checkpoint,
                         .stop = search.stop});
  return {rewrite::write_rules_json(result.rules),
          {api::report_json(result).dump(), api::summary(result), api::warnings(result)}};
}

Json counterexample_json(const std::optional<prove::Counterexample>& found) {
  if (!found) return {};
  Json::Object variables;
  for (const auto& [name, extents, values] : found->variables) {
    variables.emplace_back(name, Json::Object{{"shape", Json::Array(extents.begin(), extents.end())},
                                              {"values", Json::Array(values.begin(), values.end())}});
  }
  return Json::Object{{"sizes", Json::Object(found->sizes.begin(), found->sizes.end())},
                      {"variables", std::move(variables)},
                      {"fault", found->fault}};
}

Outcome prove(const std::string& lhs, const std::string& rhs, const std::string& shapes, const std::string& when,
              const Search& search) {
  constexpr std::array outcomes{"proved", "refuted", "undecided"};
  const rewrite::Identity identity = api::parse_identity({lhs, rhs, shapes, when});
  const prove::Verdict verdict = prove::prove(identity, {.stop = search.stop});
  const Json json = Json::Object{{"outcome", outcomes.at(static_cast<std::size_t>(verdict.outcome))},
                                 {"proof", verdict.proof ? Json(to_string(*verdict.proof)) : Json()},
                                 {"counterexample", counterexample_json(verdict.counterexample)}};
  return {json.dump(), to_string(verdict, identity)};
}

Outcome derive(const std::string& lhs, const std::string& rhs, const std::string& shapes, const std::string& when,
               const Strings& sets, std::size_t nodes, const Search& search) {
  const rewrite::Identity identity = api::parse_identity({lhs, rhs, shapes, when});
  const api::NamedDerivation result = api::derive(identity, sets, {nodes, search.threads, search.stop});
  return {api::report_json(result).dump(), api::summary(result), result.warnings};
}

void define(py::module_& module) {
  define_common(module);
  define_request(module);
  define_optimization(module);
  define_calibration(module);
  define_rules(module);
  define_egraph(module);
  define_compile(module);
  module.def("synthesize", synthesize, WithoutGil());
  module.def("prove", prove, WithoutGil());
  module.def("derive", derive, WithoutGil());
  module.attr("default_node_limit") = synth::DeriveOptions().nodes;
}

}  // namespace
}  // namespace tautomer::python

PYBIND11_MODULE(_native, module) { tautomer::python::define(module); }
