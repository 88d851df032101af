#include "tautomer/codegen/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nests.hpp"
#include "runtime.hpp"

namespace tautomer::codegen {
namespace {

std::vector<NestPlan> plans_of(const loop::Program& program, const Machine& machine) {
  std::vector<NestPlan> plans;
  for (const loop::Statement& nest : program.nests) plans.emplace_back(program, nest, machine);
  return plans;
}

std::size_t position_of(const Storage& storage, const loop::Program& program) {
  return static_cast<std::size_t>(storage.buffer - program.buffers.data());
}
loop::Size shared_extent(const NestPlan& plan) { return plan.shared_out != nullptr ? plan.shared_out->extent : 1; }
std::size_t count_of(const loop::Program& program, loop::Role role) {
  return static_cast<std::size_t>(std::ranges::count(program.buffers, role, &loop::Buffer::role));
}

template <class Body>
void write_entry(Code& code, const std::string& name, const loop::Program& program, const Body& body) {
  code.braces(fmt::format("const char* {}(const tt_call* call)", name), [&] {
    read_sizes(code, program, "call->sizes");
    std::vector<loop::Size> needs = program.requirements;
    for (const std::string& size : program.sizes) needs.push_back(loop::Size::named(size));
    for (const loop::Size& size : needs)
      code.line("if ({} < 0) return {};", c_index(size),
                c_string(fmt::format("the graph needs {} >= 0", to_string(size))));
    body();
  });
}

/// The steps of a nest, roughly, which decide whether it is worth several threads.
std::string work_of(const NestPlan& plan) {
  std::vector<std::string> blocks;
  for (const loop::Site& site : plan.sites) {
    std::string& steps = blocks.emplace_back(fmt::format("{}.0", nodes_of(site.block->value).size()));
    for (const loop::Axis& axis : site.block->axes) steps += " * " + c_index(axis.extent);
  }
  return fmt::format("{}", fmt::join(blocks, " + "));
}

void write_job(Code& code, const std::string& nest, const loop::Program& program, const NestPlan& plan) {
  code.braces(fmt::format("static void {}_job(void* data, size_t job)", nest), [&] {
    code.line("tt_frame* frame = data;");
    read_sizes(code, program, "frame->sizes");
    std::vector<std::string> arguments;
    std::vector<std::string> scratch;
    for (const std::string& size : program.sizes) arguments.push_back(size_name(size));
    for (const auto& [name, storage] : plan.storage) {
      if (storage.kind == Storage::Kind::whole)
        arguments.push_back(fmt::format("frame->buffers[{}]", position_of(storage, program)));
      if (storage.kind != Storage::Kind::scratch) continue;
      arguments.push_back(scratch.emplace_back(buffer_name(name)));
      code.line("void* {} = tt_allocate(frame, {});", scratch.back(),
                c_bytes(storage.window.shape, storage.buffer->type.element));
    }
    code.guarded(fmt::format("{}", fmt::join(scratch, " && ")), [&] {
      code.line("{0}(frame->fail, tt_share(frame, {1}, job), tt_share(frame, {1}, job + 1), {2});", nest,
                c_index(shared_extent(plan)), fmt::join(arguments, ", "));
    });
    for (const std::string& name : scratch) code.line("free({});", name);
  });
}

/// A temporary lives from the nest that writes it to the last that reads it.
void write_for_cpu(Code& code, const std::string& name, const loop::Program& program, const Machine& machine) {
  const std::vector<NestPlan> plans = plans_of(program, machine);
  std::map<std::string, std::size_t> last_use;
  for (std::size_t at = 0; at < plans.size(); ++at) {
    write_nest(code, fmt::format("{}_nest{}", name, at), program, program.nests[at], plans[at]);
    write_job(code, fmt::format("{}_nest{}", name, at), program, plans[at]);
    for (const auto& [buffer, storage] : plans[at].storage) last_use[buffer] = at;
  }
  const auto jobs = program.annotations.find("parallel");
  write_entry(code, name, program, [&] {
    code.line("void* buffers[{}];", program.buffers.size() + 1);
    code.line("memcpy(buffers, call->buffers, {} * sizeof(void*));",
              program.buffers.size() - count_of(program, loop::Role::temporary));
    code.line("tt_frame frame = {{call->sizes, buffers}};");
    for (std::size_t at = 0; at < plans.size(); ++at) {
      std::vector<std::size_t> ending;
      for (const auto& [buffer, storage] : plans[at].storage) {
        if (storage.kind != Storage::Kind::whole || storage.buffer->role != loop::Role::temporary) continue;
        if (storage.is_written)
          code.line("buffers[{}] = tt_allocate(&frame, {});", position_of(storage, program),
                    c_bytes(storage.buffer->type.shape, storage.buffer->type.element));
        if (last_use.at(buffer) == at) ending.push_back(position_of(storage, program));
      }
      code.line("tt_run(call, &frame, {}_nest{}_job, tt_min({}, {}), {});", name, at, c_index(shared_extent(plans[at])),
                jobs == program.annotations.end() ? 64 : std::max<std::int64_t>(jobs->second, 1), work_of(plans[at]));
      for (const std::size_t position : ending) code.line("free(buffers[{}]);", position);
    }
    code.line("return tt_message(frame.fail);");
  });
}

/// As runtime/launch.h takes it.
void write_for_gpu(Code& code, const std::string& name, const loop::Program& program, const Machine& machine) {
  std::vector<std::string> bytes;
  for (const loop::Buffer& buffer : program.buffers) bytes.push_back(c_bytes(buffer.type.shape, buffer.type.element));
  std::vector<std::string> launches;
  for (const NestPlan& plan : plans_of(program, machine)) {
    std::vector<std::size_t> arguments;
    for (const auto& [buffer, storage] : plan.storage) {
      std::string& own = bytes[position_of(storage, program)];
      if (storage.kind != Storage::Kind::whole) own = "0";
      if (storage.kind == Storage::Kind::array) continue;
      arguments.push_back(position_of(storage, program));
      if (storage.kind != Storage::Kind::scratch) continue;
      ir::Shape copies = storage.window.shape;
      copies.push_back(shared_extent(plan) * (storage.home.is_shared ? 1 : plan.threads));
      own = c_bytes(copies, storage.buffer->type.element);
    }
    launches.push_back(fmt::format("{{{}, {}, {}, (const int[]){{{}}}}}", c_index(shared_extent(plan)), plan.threads,
                                   arguments.size(), fmt::join(arguments, ", ")));
  }
  write_entry(code, name, program, [&] {
    code.line("static tt_program program = {{{}, {}, {}, {}, {}, {}}};", c_string(device_source(program, machine)),
              program.sizes.size(), count_of(program, loop::Role::input), count_of(program, loop::Role::output),
              program.buffers.size(), launches.size());
    code.line("const int64_t bytes[] = {{{}}};", fmt::join(bytes, ", "));
    code.line("const tt_launch launches[] = {{{}}};", fmt::join(launches, ", "));
    code.line("return tt_run(call, &program, bytes, launches);");
  });
}

}  // namespace

std::string device_source(const loop::Program& program, const Machine& machine) {
  if (!machine.is_gpu()) return host_source({&program, 1}, machine);
  Code code;
  const std::vector<NestPlan> plans = plans_of(program, machine);
  for (std::size_t at = 0; at < plans.size(); ++at)
    write_nest(code, fmt::format("nest{}", at), program, program.nests[at], plans[at]);
  return fmt::format("{}\n{}\n{}", machine.device == Device::cuda ? cuda_text() : opencl_text(), scalars_text(),
                     code.text());
}

std::string host_source(std::span<const loop::Program> programs, const Machine& machine) {
  Code code;
  for (std::size_t at = 0; at < programs.size(); ++at)
    (machine.is_gpu() ? write_for_gpu : write_for_cpu)(code, fmt::format("tt_program{}", at), programs[at], machine);
  const std::string_view driver = machine.device == Device::cuda ? cuda_driver_text() : opencl_driver_text();
  return fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}", call_text(), cpu_text(), scalars_text(),
      machine.is_gpu() ? std::string(driver) : fmt::format("#define LANES {}\n{}", machine.lanes(), vectors_text()),
      machine.is_gpu() ? launch_text() : jobs_text(), code.text());
}

}  // namespace tautomer::codegen
