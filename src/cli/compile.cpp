#include "tautomer/api/compile.hpp"

#include <filesystem>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "loop_flags.hpp"
#include "outputs.hpp"
#include "pairs.hpp"

namespace tautomer::cli {
namespace {

struct CompileFlags {
  api::CompileRequest request;
  std::string output;
  std::vector<std::string> assumed;
  SearchFlags search;
};

Exit run_compile(CompileFlags& flags) {
  api::CompileRequest& request = flags.request;
  if (extension_of(flags.output) != ".so") throw Error("-o", "the name of a library ends in .so");
  const std::string header = std::filesystem::path(flags.output).replace_extension(".h");
  if (request.records.empty()) request.records = tune::records_beside(flags.output);
  check_outputs({request.input}, {flags.output, header, request.records});
  read_pairs("--assume", flags.assumed, parse_size, request.assumed);
  request.threads = flags.search.thread_count();
  request.stop = flags.search.start();
  request.progress = status_line();

  OptionalFile library_file(flags.output);
  OptionalFile header_file(header);
  const api::Compilation compilation(request);
  const std::string stem = std::filesystem::path(flags.output).stem();
  const codegen::Library library =
      compilation.build_library(stem.starts_with("lib") && stem.size() > 3 ? stem.substr(3) : stem);
  library_file.write(library.bytes);
  header_file.write(library.header);
  for (const std::string& warning : compilation.warnings()) warn(warning);
  print(compilation.summary());
  return Exit::yes;
}

}  // namespace

Command compile_command() {
  const auto flags = std::make_shared<CompileFlags>();
  api::CompileRequest& request = flags->request;
  return {.name = "compile",
          .summary = "Tune a graph's loops, and write them as a library with a C header",
          .example = "tautomer compile softmax.tg -o libsoftmax.so --assume rows=512 --time-limit 30",
          .arguments = {{"GRAPH", &request.input, "FILE", "A .tg or .onnx file", true},
                        {"-o", &flags->output, "LIB.so", "The library; the header goes beside it", true},
                        device_argument(request.device, "Where it is to run (default: cpu)"),
                        {"--assume", &flags->assumed, "NAME=N", "The size to tune for (default: 64); it works at any"},
                        rule_argument(request.rules),
                        instructions_argument(request.instructions),
                        {"--records", &request.records, "FILE.json",
                         "Tuning records to use and add to (default: LIB.so.tuning.json)"},
                        {"--threads", &flags->search.threads, "N", "The threads to tune for (default: all cores)"},
                        {"--time-limit", &flags->search.time_limit, "SECONDS",
                         "Search this long (default: until the gains end)"}},
          .run = [flags] { return run_compile(*flags); }};
}

}  // namespace tautomer::cli
