#include "storage.hpp"

#include <algorithm>

namespace tautomer::codegen {
namespace {

/// For all the arrays of a nest, in bytes. OpenCL promises 32 KiB of shared memory, and reductions need some.
constexpr std::int64_t stack_budget = 128 << 10;
constexpr std::int64_t shared_budget = 24 << 10;
constexpr std::int64_t thread_budget = 1 << 10;

}  // namespace

loop::Index Storage::position(const std::vector<loop::Index>& indices) const {
  if (kind == Kind::whole) return flatten(indices, buffer->type.shape);
  std::vector<loop::Index> inside;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) inside.push_back(indices[axis] - window.origin[axis]);
  return flatten(inside, window.shape);
}

NestPlan::NestPlan(const loop::Program& program, const loop::Statement& nest, const Machine& target)
    : machine(target), sites(sites_of(nest)) {
  const loop::Loop* outermost = nest.loop();
  if (outermost != nullptr &&
      outermost->kind == (machine.is_gpu() ? loop::LoopKind::gpu_block : loop::LoopKind::parallel))
    shared_out = outermost;
  std::int64_t own_bytes = machine.is_gpu() ? thread_budget : stack_budget;
  std::int64_t shared_bytes = shared_budget;
  for (const loop::Site& site : sites) {
    for (const loop::Loop* one : site.loops) {
      if (machine.is_gpu() && one->kind == loop::LoopKind::gpu_thread)
        threads = std::max(threads, one->extent.constant_part());
    }
    for (const std::string& source : site.block->sources) storage.try_emplace(source, Storage{&program.buffer(source)});
    Storage& own = storage[site.block->name] = {.buffer = &program.buffer(site.block->name), .is_written = true};
    if (!site.block->window) continue;
    own.home = home_of(site, sites, own.buffer->scope);
    own.home.is_shared &= machine.is_gpu();
    if (own.buffer->role != loop::Role::temporary) continue;
    own.window = *site.block->window;
    const loop::Size bytes =
        ir::product(own.window.shape) * static_cast<std::int64_t>(byte_width(own.buffer->type.element));
    std::int64_t& left = own.home.is_shared ? shared_bytes : own_bytes;
    const bool fits = bytes.is_constant() && bytes.constant_part() <= left;
    own.kind = fits ? Storage::Kind::array : Storage::Kind::scratch;
    if (fits) left -= bytes.constant_part();
  }
}

}  // namespace tautomer::codegen
