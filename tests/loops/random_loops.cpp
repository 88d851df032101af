#include "random_loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "tautomer/ir/graph_text.hpp"
#include "tautomer/loop/lower.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"
#include "testing.hpp"

namespace tautomer::testing {
namespace {

using Words = std::vector<std::string>;

template <class List>
auto one_of(const List& list, Random& random) {
  return list[random.below(list.size())];
}

class GraphMaker {
 public:
  explicit GraphMaker(Random& random) : random_(random) {}

  std::string make() {
    Words shape;
    for (std::int64_t rank = random_.between(1, 3); rank > 0; --rank) shape.push_back(length());
    values_.push_back({input(shape), shape});
    for (std::int64_t steps = random_.between(1, 6); steps > 0;) steps -= add_node() ? 1 : 0;
    if (values_.size() > 2 && random_.below(4) == 0)
      text_ += fmt::format("output z = {}\n", values_[1 + random_.below(values_.size() - 2)].name);
    return text_ + fmt::format("output y = {}\n", values_.back().name);
  }

 private:
  struct Known {
    std::string name;
    Words shape;
  };

  std::string length() {
    return one_of(Words{"1", "2", "3", "5", "7", "8", "9", "13", "16", "17", "35", "m", "n"}, random_);
  }

  std::string input(const Words& shape) {
    std::string name = fmt::format("x{}", inputs_++);
    text_ += fmt::format("input {}: f32[{}]\n", name, fmt::join(shape, ", "));
    return name;
  }

  std::string partner(Words shape) {
    if (random_.below(2) == 0) return one_of(values_, random_).name;
    for (std::string& size : shape) size = random_.below(3) == 0 ? "1" : size;
    return input(shape);
  }

  std::string term(const Known& a) {
    const std::size_t rank = a.shape.size();
    const std::size_t axis = random_.below(std::max<std::size_t>(rank, 1));
    const std::string along = rank == 0 ? "1" : a.shape[axis];
    const auto unary = [&](const Words& forms) {
      return fmt::format(fmt::runtime(one_of(forms, random_)), a.name, axis, along);
    };
    switch (random_.below(10)) {
      case 0:
        return unary({"relu({0})", "tanh({0})", "sigmoid({0})", "sin({0})", "erf({0})", "sqrt(abs({0}))", "pow({0}, 2)",
                      "log(add(abs({0}), 1))", "leaky_relu({0})", "clip({0}, -1, 0.5)"});
      case 1:
      case 2:
        return fmt::format("{}({}, {})", one_of(Words{"add", "sub", "mul", "maximum", "minimum"}, random_), a.name,
                           partner(a.shape));
      case 3:
        return unary({"sum({0}, axis={1})", "sum({0})", "max({0}, axis={1})", "min({0}, axis={1}, keepdims=true)",
                      "mean({0}, axis={1}, keepdims=true)", "sum({0}, axis={1}, keepdims=true)"});
      case 4:
        return unary({"softmax({0}, axis={1})", "log_softmax({0}, axis={1})",
                      "layer_norm({0}, 1, axis={1}, epsilon=0.5)", "cumsum({0}, axis={1})"});
      case 5:
        return unary({"transpose({0})", "swapaxes({0}, axis1={1}, axis2=-1)", "reshape({0}, shape=[-1])",
                      "reshape({0}, shape=[{2}, -1])", "expand_dims({0}, axis={1})"});
      case 6:
        return unary({"slice({0}, axis={1}, start=1, stop={2})",
                      "strided_slice({0}, axis={1}, start=0, stop={2}, step=-2)", "concat({0}, neg({0}), axis={1})",
                      "gather({0}, positions, axis={1})", "triangle({0})", "pad({0}, pads=[1, 0, 2, 1])"});
      case 7:
        if (rank != 3) return unary({"expand_dims({0}, axis=0)"});
        if (random_.below(3) == 0)
          return unary({"max_pool({0}, kernel=[3], strides=[2], pads=[1, 1])", "avg_pool({0}, kernel=[2])"});
        return fmt::format("conv({}, {}, pads=[1, 2], strides=[{}])", a.name, input({length(), a.shape[1], "3"}),
                           random_.between(1, 2));
      default: return fmt::format("matmul({}, {})", a.name, input({rank == 0 ? "1" : a.shape.back(), length()}));
    }
  }

  /// False if the node that was drawn does not fit its operands, or is large.
  bool add_node() {
    const std::string before = text_;
    const std::string name = fmt::format("t{}", values_.size());
    const std::string drawn = term(random_.below(4) == 0 ? one_of(values_, random_) : values_.back());
    text_ += fmt::format("{} = {}\n", name, drawn);
    try {
      const ir::Graph graph = ir::parse_graph(text_ + "output " + name, "random");
      const ir::Shape& shape = graph[graph.outputs().front().value].type.shape;
      if (shape.size() > 4 || !is_quick(loop::lower(graph, graph.outputs()).program, 3e4)) throw Error("too large");
      values_.push_back({name});
      for (const ir::Size& size : shape) values_.back().shape.push_back(to_string(size));
      return true;
    } catch (const Error&) {
      text_ = before;
      return false;
    }
  }

  Random& random_;
  std::string text_ = "const positions: i64[3] = [0, -1, 0]\n";
  std::vector<Known> values_;
  std::size_t inputs_ = 0;
};

/// Most are refused.
void make_an_edit(schedule::Schedule& schedule, bool gpu, Random& random) {
  const loop::Site site = one_of(sites_of(schedule.program()), random);
  const std::string block = site.block->name;
  Words loops;
  for (const loop::Loop* one : site.loops) loops.push_back(one->name);
  loops.emplace_back("none");
  const std::size_t at = random.below(std::max<std::size_t>(loops.size() - 1, 1));
  switch (random.below(11)) {
    case 0: schedule.run("split", {loops[at], schedule::inferred, random.between(1, 9)}); break;
    case 1: schedule.run("split", {loops[at], random.between(1, 3), schedule::inferred, random.between(1, 17)}); break;
    case 2: schedule.run("fuse", {loops[at], loops[std::min(at + 1, loops.size() - 1)]}); break;
    case 3: schedule.run("reorder", {one_of(loops, random), loops[at]}); break;
    case 4:
      schedule.run("bind", {loops[at], one_of(gpu ? Words{"thread", "thread", "block", "unrolled"}
                                                  : Words{"vector", "vector", "parallel", "unrolled"},
                                              random)});
      break;
    case 5: schedule.run("inline", {block}); break;
    case 6: schedule.run("set_scope", {block, one_of(Words{"shared", "local"}, random)}); break;
    case 7:
      if (site.block->sources.empty() || random.below(2) == 0) {
        schedule.run("cache_write", {block});
      } else {
        schedule.run("cache_read", {block, one_of(site.block->sources, random)});
      }
      break;
    default:
      if (!site.block->sources.empty()) schedule.run("compute_at", {one_of(site.block->sources, random), loops[at]});
  }
}

}  // namespace

bool is_quick(const loop::Program& program, double most) {
  double iterations = 0;
  for (const loop::Site& site : sites_of(program)) {
    double own = 1;
    for (const loop::Loop* one : site.loops)
      own *= static_cast<double>(ir::evaluate(one->extent, {{"m", 19}, {"n", 19}}));
    iterations += own;
  }
  return iterations < most;
}

std::string random_graph_text(Random& random) { return GraphMaker(random).make(); }

schedule::Schedule random_schedule(const schedule::Schedule& start, const schedule::Parameters& parameters,
                                   Random& random) {
  schedule::Schedule result = start;
  const std::uint64_t way = random.below(3);
  if (way != 0) {
    Words rules = schedule::default_rules(parameters.gpu);
    if (parameters.gpu) rules.insert(rules.end() - 1, "random-compute-location");
    std::erase_if(rules, [&](const std::string&) { return random.below(4) == 0; });
    const schedule::Schedule sketch = one_of(sketches_of(start, rules, parameters).all, random);
    const auto decide = [&](std::size_t, const schedule::Decision& guess) {
      return random.below(1 + random.below(guess.candidates.size()));
    };
    for (int tries = 0; tries < 20 && result.trace().empty(); ++tries) {
      schedule::Schedule decided = start;
      if (error_of([&] { decided.replay(sketch.trace(), decide); }).empty() && is_quick(decided.program()))
        result = decided;
    }
  }
  for (std::int64_t edits = way == 1 ? 0 : random.between(1, 30); edits > 0; --edits) {
    schedule::Schedule edited = result;
    if (error_of([&] { make_an_edit(edited, parameters.gpu, random); }).empty() && is_quick(edited.program()))
      result = edited;
  }
  return result;
}

std::vector<codegen::Machine> tested_machines() {
  const char* listed = std::getenv("TAUTOMER_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  std::vector<codegen::Machine> machines;
  for (const std::string_view entry : split(listed != nullptr ? listed : "cpu,opencl", ',')) {
    const std::vector<std::string_view> parts = split(entry, ':');
    machines.push_back(codegen::machine_named(parts[0], parts.size() > 1 ? parts[1] : ""));
  }
  return machines;
}

}  // namespace tautomer::testing
