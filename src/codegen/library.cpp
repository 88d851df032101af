#include "tautomer/codegen/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "code.hpp"
#include "compiler.hpp"
#include "runtime.hpp"
#include "tautomer/codegen/source.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::codegen {
namespace {

constexpr const char* library_file = "library.so";

/// The start of the file with a library's public functions. It is compiled for any processor, so that `tt_unfit` can
/// run on one that lacks the loops' instructions.
std::string entry_prelude(std::size_t programs, const Machine& machine) {
  Code code;
  for (std::size_t at = 0; at < programs; ++at) code.line("tt_entry tt_program{};", at);
  std::vector<std::string_view> features;
  if (machine.instructions >= Instructions::avx2) features = {"avx2", "fma"};
  if (machine.instructions >= Instructions::avx512) features.insert(features.end(), {"avx512f", "avx512dq"});
  code.braces("static const char* tt_unfit(void)", [&] {
    for (const std::string_view feature : features)
      code.line(
          R"(if (!__builtin_cpu_supports("{0}")) return "this processor lacks {0}; build with --instructions for it";)",
          feature);
    code.line("return NULL;");
  });
  return std::string(call_text()) + code.text();
}

void link_library(const ScratchFolder& folder, std::span<const loop::Program> programs, const Machine& machine,
                  const std::string& entries, bool uses_openmp) {
  compile_c(folder, "loops.c", host_source(programs, machine), machine.instructions, {"-c", "-fvisibility=hidden"});
  // Threads of OpenMP or of a driver may outlive the last call, so the library is never unloaded.
  compile_c(folder, "entries.c", entry_prelude(programs.size(), machine) + entries, Instructions::baseline,
            {"loops.o", "-shared", "-Wl,-z,nodelete", "-o", library_file, "-lm", "-ldl",
             uses_openmp ? "-fopenmp" : "-pthread"});
}

std::string linked_bytes(const ScratchFolder& folder) {
  return std::string(MappedFile(folder.file(library_file)).bytes());
}

std::string threaded_call(std::string_view threads) {
  return fmt::format(
      "return tt_unfit() ? tt_unfit() : tt_program0(&(tt_call){{sizes, buffers, tt_on_threads, &(int){{{}}}}});",
      threads);
}

std::string function_name(std::string_view name) {
  std::string identifier = "tautomer_";
  for (const char letter : name)
    identifier +=
        (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9')
            ? letter
            : '_';
  return identifier;
}

/// Of `TensorProto.DataType`.
int onnx_type(ir::ElementType type) {
  return std::array{10, 16, 1, 11, 3, 5, 6, 7, 2, 4, 12, 13, 9}.at(static_cast<std::size_t>(type));
}

/// Writes the function for the output's shape, and returns the operator's entry in the table.
std::string describe_operator(Code& code, const loop::Program& program, const std::string& name, std::size_t number) {
  std::vector<int> types;
  std::vector<std::int64_t> shapes;
  for (const loop::Buffer& buffer : program.buffers) {
    types.push_back(onnx_type(buffer.type.element));
    if (buffer.role == loop::Role::output) break;
    shapes.push_back(std::ssize(buffer.type.shape));
    for (const ir::Size& size : buffer.type.shape) {
      assert(size.is_constant() || size.as_symbol() != nullptr);
      shapes.push_back(size.is_constant()
                           ? size.constant_part()
                           : program.sizes.begin() - std::ranges::find(program.sizes, size.as_symbol()->name()) - 1);
    }
  }
  const ir::Shape& result = program.buffers[types.size() - 1].type.shape;
  code.braces(fmt::format("static size_t tt_shape{}(const int64_t* sizes, int64_t* shape)", number), [&] {
    read_sizes(code, program, "sizes");
    for (std::size_t axis = 0; axis < result.size(); ++axis) code.line("shape[{}] = {};", axis, c_index(result[axis]));
    code.line("return {};", result.size());
  });
  return fmt::format(
      "{{TT_METHODS, {}, tt_program{}, {}, {}, (const int[]){{{}}}, (const int64_t[]){{{}}}, tt_shape{}}},\n",
      c_string(name), number, program.sizes.size(), types.size() - 1, fmt::join(types, ", "), fmt::join(shapes, ", "),
      number);
}

}  // namespace

Library build_library(const loop::Program& program, const Machine& machine, std::string_view name,
                      std::span<const ir::Tensor> constants) {
  const ScratchFolder folder;
  const auto inputs =
      static_cast<std::size_t>(std::ranges::count(program.buffers, loop::Role::input, &loop::Buffer::role));
  Code code;
  std::vector<std::string> parameters;
  std::string sizes;
  std::string buffers;
  std::string shapes;
  for (const std::string& size : program.sizes) {
    parameters.push_back("int64_t size_" + size);
    sizes += fmt::format("size_{}, ", size);
  }
  for (std::size_t at = 0; at < program.buffers.size() && program.buffers[at].role != loop::Role::temporary; ++at) {
    const loop::Buffer& buffer = program.buffers[at];
    std::string own = (at < inputs ? "in_" : "out_") + buffer.name;
    if (at < inputs && at + constants.size() >= inputs) {
      own = fmt::format("tt_constant{}", at);
      write_file(folder.file(own), constants[at + constants.size() - inputs].bytes());
      code.line(R"(__asm__(".pushsection .rodata\n.balign 64\n{0}: .incbin \"{0}\"\n.popsection");)", own);
      code.line(R"(extern const char {}[] __attribute__((visibility("hidden")));)", own);
    } else {
      parameters.push_back(fmt::format("{}{}* {}", at < inputs ? "const " : "", stored_type(buffer.type.element), own));
      shapes += fmt::format("//   {}: {}\n", own, to_string(buffer.type));
    }
    buffers += fmt::format("(void*){}, ", own);
  }
  const std::string declaration = fmt::format("const char* {}({})", function_name(name), fmt::join(parameters, ", "));
  code.braces(declaration, [&] {
    code.line("const int64_t sizes[] = {{{}0}};", sizes);
    code.line("void* const buffers[] = {{{}}};", buffers);
    code.line("{}", threaded_call("0"));
  });
  link_library(folder, {&program, 1}, machine, std::string(threads_text()) + code.text(), true);
  return {
      linked_bytes(folder),
      "#pragma once\n\n#include <stdint.h>\n\n"
      "// Returns null, or a message that says why it failed. Arrays are dense and row-major, and no output overlaps\n"
      "// another array. Any thread may call it. On the CPU, OMP_NUM_THREADS says how many threads it uses.\n" +
          shapes + "#ifdef __cplusplus\nextern \"C\"\n#endif\n" + declaration + ";\n"};
}

std::string build_operators(std::span<const loop::Program> programs, std::span<const std::string> names,
                            std::string_view domain, const Machine& machine) {
  Code code;
  std::string table;
  for (std::size_t at = 0; at < programs.size(); ++at) table += describe_operator(code, programs[at], names[at], at);
  code.line("static tt_operator tt_operators[] = {{\n{}{{0}}}};", table);
  code.braces("void* RegisterCustomOps(void* options, const tt_function* base)", [&] {
    code.line("return tt_register(options, base, tt_unfit(), {}, tt_operators, {});", c_string(domain),
              programs.size());
  });
  const ScratchFolder folder;
  link_library(folder, programs, machine,
               fmt::format("{}{}{}{}", cpu_text(), scalars_text(), custom_operators_text(), code.text()), false);
  return linked_bytes(folder);
}

Executable::Executable(const loop::Program& program, const Machine& machine)
    : sizes_(program.sizes), buffers_(program.buffers) {
  const ScratchFolder folder;
  const std::string entry =
      fmt::format("const char* tt_execute(const int64_t* sizes, void* const* buffers, int threads) {{ {} }}\n",
                  threaded_call("threads"));
  link_library(folder, {&program, 1}, machine, std::string(threads_text()) + entry, true);
  void* library = dlopen(folder.file(library_file).c_str(), RTLD_NOW);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (library == nullptr) throw Error(fmt::format("cannot load the generated code: {}", dlerror()));
  entry_ = reinterpret_cast<decltype(entry_)>(dlsym(library, "tt_execute"));
}

std::vector<ir::Tensor> Executable::run(std::span<const ir::Tensor> inputs, const ir::SizeValues& sizes,
                                        int threads) const {
  std::vector<std::int64_t> values;
  for (const std::string& name : sizes_) values.push_back(sizes.at(name));
  std::vector<ir::Tensor> outputs;
  std::vector<void*> pointers;
  // A tensor's bytes need not be aligned.
  std::vector<std::string> copies;
  copies.reserve(inputs.size());
  for (const loop::Buffer& buffer : buffers_) {
    if (buffer.role == loop::Role::temporary) break;
    const ir::Extents extents = ir::evaluate(buffer.type.shape, sizes);
    if (buffer.role == loop::Role::input) {
      const ir::Tensor& input = inputs[pointers.size()];
      if (input.extents() != extents || input.element() != buffer.type.element)
        throw Error(fmt::format("{} is not given in its type", buffer.name));
      const bool is_aligned = reinterpret_cast<std::uintptr_t>(input.bytes().data()) % byte_width(input.element()) == 0;
      pointers.push_back(is_aligned ? const_cast<char*>(input.bytes().data())
                                    : copies.emplace_back(input.bytes()).data());
      continue;
    }
    const auto bytes =
        std::make_shared<std::string>(ir::element_count(extents) * byte_width(buffer.type.element), '\0');
    pointers.push_back(bytes->data());
    outputs.emplace_back(buffer.type.element, extents, *bytes, bytes);
  }
  if (const char* failure = entry_(values.data(), pointers.data(), threads)) throw Error(failure);
  return outputs;
}

}  // namespace tautomer::codegen
