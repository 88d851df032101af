#include "readers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>

#include "tautomer/codegen/source.hpp"
#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "tautomer/eval/npy.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/rewrite/rule_export.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/schedule/sketches.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::testing {
namespace {

/// Bytes under a path, for the readers that take one.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("sample", 0)) {
    if (std::cmp_not_equal(write(descriptor_, bytes.data(), bytes.size()), bytes.size())) {
      throw std::runtime_error("cannot make a file in memory");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

std::string as_text(std::string_view bytes) { return read_text(MemoryFile(bytes).path()); }

/// The first line, and the rest.
std::pair<std::string, std::string> split(const std::string& text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  return {text.substr(0, end), text.substr(end)};
}

/// What was written must be readable, and come out the same when it is written again.
template <class Rewrite>
void require_stable(const std::string& written, const Rewrite& rewrite) {
  try {
    if (const std::string again = rewrite(written); again != written) throw Error("it became\n" + again);
  } catch (const Error& error) {
    throw std::logic_error("this does not read back:\n" + written + "\n" + error.what());
  }
}

/// A line of shapes, then a term.
void read_term(std::string_view bytes) {
  const auto [shapes, text] = split(std::string(bytes));
  const ir::Declarations declarations = ir::parse_declarations(shapes, {});
  require_stable(to_string(declarations), [](const auto& back) { return to_string(ir::parse_declarations(back, {})); });
  const auto rewrite = [&](const std::string& term) { return to_string(ir::parse_term(term, declarations, {})); };
  require_stable(rewrite(text), rewrite);
}

void read_graph(std::string_view bytes) {
  const ir::Graph graph = ir::parse_graph(as_text(bytes), "sample");
  graph_to_dot(graph);
  const auto rewrite = [](const std::string& text) { return write_graph(ir::parse_graph(text, "written")); };
  require_stable(write_graph(graph), rewrite);
  onnx::Writer().measure(graph, "unwritten.onnx");
}

void read_rules(std::string_view bytes) {
  const rewrite::RuleSet rules = rewrite::load_rules(MemoryFile(bytes).path());
  // The text format holds no costs, so only the second writing is like the third.
  const auto as_written = [](const auto& text) {
    return rewrite::write_rules_text(rewrite::parse_rules_text(text, "written"));
  };
  require_stable(as_written(rewrite::write_rules_text(rules)), as_written);
  require_stable(rewrite::write_rules_json(rules), [](const auto& back) {
    return rewrite::write_rules_json(rewrite::parse_rules_json(back, "written"));
  });
  for (const auto format : {rewrite::ExportFormat::egglog, rewrite::ExportFormat::onnxscript}) {
    export_rules(rules, format, false);
  }
}

/// A line with an s-expression, then rules.
void read_engine_files(std::string_view bytes) {
  const auto [text, rules] = split(as_text(bytes));
  egraph::Language language;
  const egraph::Term term = egraph::parse_term(text, language);
  require_stable(to_string(term, language),
                 [&](const auto& back) { return to_string(egraph::parse_term(back, language), language); });
  egraph::EGraph graph;
  graph.add(term);
  saturate(graph, egraph::RuleSet(egraph::parse_rules(rules, language)),
           {.limits = {.iterations = 3, .nodes = 300, .matches = 3000}});
}

void read_egraph(std::string_view bytes) {
  const egraph::Serialized serialized = egraph::parse_serialized(as_text(bytes), "sample");
  to_dot(serialized);
  require_stable(to_json(serialized),
                 [](const auto& back) { return to_json(egraph::parse_serialized(back, "written")); });
  egraph::EGraph graph;
  egraph::Language language;
  deserialize(serialized, graph, [&](std::string_view name) { return language.op(name); });
}

/// A loop program, and then perhaps a trace for it.
void read_loops(std::string_view bytes) {
  const std::string text = as_text(bytes);
  const std::size_t end = std::min(text.find('{'), text.size());
  schedule::Schedule schedule(loop::parse_program(text.substr(0, end), "sample"));
  if (end < text.size()) schedule.replay(schedule::trace_from_json(parse_json(text.substr(end), "sample")));
  const auto rewrite = [](const std::string& back) { return to_string(loop::parse_program(back, "written")); };
  require_stable(rewrite(to_string(schedule.program())), rewrite);
  for (const auto device : {codegen::Device::cpu, codegen::Device::cuda})
    codegen::device_source(finish(schedule, {.gpu = device != codegen::Device::cpu}), {device});
}

void read_npy(std::string_view bytes) { eval::read_npy(MemoryFile(bytes).path()); }

void read_onnx(std::string_view bytes) {
  const onnx::Imported imported = import_graph(onnx::Model::parse(std::string(bytes), "sample"));
  describe_graph(imported.graph);
  imported.writer.measure(imported.graph, "unwritten.onnx");
}

}  // namespace

std::span<const Reader> readers() {
  static constexpr auto all = std::to_array<Reader>({{"term", read_term},
                                                     {"graph", read_graph},
                                                     {"rules", read_rules},
                                                     {"engine", read_engine_files},
                                                     {"egraph", read_egraph},
                                                     {"loops", read_loops},
                                                     {"npy", read_npy},
                                                     {"onnx", read_onnx}});
  return all;
}

}  // namespace tautomer::testing
