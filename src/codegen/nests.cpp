#include "nests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "blocks.hpp"

namespace tautomer::codegen {
namespace {

class NestWriter {
 public:
  NestWriter(Code& code, const NestPlan& plan) : code_(code), plan_(plan) {
    for (const loop::Site& site : plan.sites) blocks_.emplace_back(code, plan, site);
  }

  void declare_arrays() {
    if (plan_.machine.is_gpu()) code_.line("const int64_t group = TT_GROUP, thread = TT_THREAD;");
    for (const auto& [name, storage] : plan_.storage) {
      const loop::Size elements = ir::product(storage.window.shape);
      if (storage.kind == Storage::Kind::array) {
        code_.line("{} {} {}[{}];", storage.home.is_shared ? "TT_SHARED" : "TT_PRIVATE",
                   stored_type(storage.buffer->type.element), buffer_name(name),
                   std::max<std::int64_t>(elements.constant_part(), 1));
      } else if (storage.kind == Storage::Kind::scratch && plan_.machine.is_gpu()) {
        code_.line("{} += {} * {};", buffer_name(name),
                   storage.home.is_shared ? "group" : fmt::format("(group * {} + thread)", plan_.threads),
                   c_index(elements));
      }
    }
    std::set<std::string> exchanges;
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      const ir::ElementType type = plan_.sites[at].block->value->type;
      if (blocks_[at].combines_threads() && exchanges.insert(exchange_name(type)).second)
        code_.line("TT_SHARED {} {}[{}];", value_type(type), exchange_name(type), plan_.threads);
    }
  }

  void write(const loop::Statement& statement) {
    if (sites_of(statement).size() == 1) return code_.braces("", [&] { blocks_[next_++].write(); });
    const loop::Loop* loop = statement.loop();
    const bool shares = std::ranges::any_of(plan_.storage, [&](const auto& entry) {
      return entry.second.home.loop == loop && entry.second.home.is_shared;
    });
    const auto body = [&](ValueWriter&, const Lanes*, const std::string&) {
      for (const loop::Statement& inner : loop->body) {
        write(inner);
        if (shares) code_.line("TT_BARRIER;");
      }
    };
    for (BlockWriter& block : blocks_) {
      if (block.first_reduction() == loop) block.start_fold();
    }
    write_loops(code_, plan_, {&loop, 1}, {}, {body});
    for (BlockWriter& block : blocks_) {
      if (block.first_reduction() == loop) block.end_fold();
    }
  }

 private:
  Code& code_;
  const NestPlan& plan_;
  /// In the order in which they run.
  std::vector<BlockWriter> blocks_;
  std::size_t next_ = 0;
};

}  // namespace

void write_nest(Code& code, const std::string& name, const loop::Program& program, const loop::Statement& nest,
                const NestPlan& plan) {
  const bool is_gpu = plan.machine.is_gpu();
  std::vector<std::string> parameters{is_gpu ? "TT_GLOBAL int* fail" : "int* fail, int64_t first, int64_t end"};
  for (const std::string& size : program.sizes) parameters.push_back("int64_t " + size_name(size));
  for (const auto& [buffer, storage] : plan.storage) {
    if (storage.kind == Storage::Kind::array) continue;
    // What threads hand to each other must not be kept in registers across a barrier.
    parameters.push_back(fmt::format("{}{}{}* {}{}", is_gpu ? "TT_GLOBAL " : "", storage.is_written ? "" : "const ",
                                     stored_type(storage.buffer->type.element),
                                     storage.home.is_shared ? "" : "__restrict ", buffer_name(buffer)));
  }
  code.braces(fmt::format("{} {}({})", is_gpu ? fmt::format("TT_KERNEL({})", plan.threads) : "static void", name,
                          fmt::join(parameters, ", ")),
              [&] {
                NestWriter writer(code, plan);
                writer.declare_arrays();
                writer.write(nest);
              });
}

}  // namespace tautomer::codegen
