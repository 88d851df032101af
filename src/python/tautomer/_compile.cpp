// Compiled graphs for Python. Tensors cross without a copy, as buffers of bytes.
#include <pybind11/stl.h>

#include <tuple>

#include "_native.hpp"
#include "tautomer/api/compile.hpp"

namespace tautomer::python {
namespace {

namespace py = pybind11;

struct Compiled {
  Compiled(const api::CompileRequest& request)
      : compilation(request), code(compilation.tuned.program, compilation.machine), threads(request.threads) {}

  /// For each of the graph's inputs, an element type, extents and bytes.
  std::vector<ir::Tensor> run(const std::vector<std::tuple<std::string, ir::Extents, py::buffer>>& inputs) const {
    std::vector<py::buffer_info> held;
    eval::Bindings given;
    for (const auto& [element, extents, bytes] : inputs) {
      const py::buffer_info& view = held.emplace_back(bytes.request());
      given.emplace(compilation.graph.inputs().at(given.size()),
                    ir::Tensor(ir::parse_element_type(element), extents,
                               {static_cast<const char*>(view.ptr), static_cast<std::size_t>(view.size)}, nullptr));
    }
    const py::gil_scoped_release released;
    return api::run_lowered(code, compilation.graph, compilation.lowered, given, threads);
  }

  api::Compilation compilation;
  codegen::Executable code;
  int threads;
};

}  // namespace

void define_compile(py::module_& module) {
  py::class_<ir::Tensor>(module, "Tensor", py::buffer_protocol())
      .def_property_readonly("element", [](const ir::Tensor& tensor) { return to_string(tensor.element()); })
      .def_property_readonly("extents", &ir::Tensor::extents)
      // Nothing else refers to a result, so it may be written to.
      .def_buffer([](const ir::Tensor& tensor) {
        return py::buffer_info(const_cast<char*>(tensor.bytes().data()), 1, "B", std::ssize(tensor.bytes()));
      });
  const auto compile = [](std::string input, std::string device, ir::SizeValues assumed, std::string records,
                          const Search& search) {
    return Compiled({.input = std::move(input),
                     .device = std::move(device),
                     .assumed = std::move(assumed),
                     .records = std::move(records),
                     .threads = search.threads,
                     .stop = search.stop});
  };
  py::class_<Compiled>(module, "Compiled")
      .def("run", &Compiled::run)
      .def("summary", [](const Compiled& self) { return self.compilation.summary(); })
      .def("warnings", [](const Compiled& self) { return self.compilation.warnings(); })
      .def("names", [](const Compiled& self) {
        const ir::Graph& graph = self.compilation.graph;
        std::pair<std::vector<std::string>, std::vector<std::string>> names;
        for (const ir::ValueId input : graph.inputs()) names.first.push_back(graph[input].name);
        for (const ir::Output& output : graph.outputs()) names.second.push_back(output.name);
        return names;
      });
  module.def("compile", compile, py::call_guard<py::gil_scoped_release>());
}

}  // namespace tautomer::python
