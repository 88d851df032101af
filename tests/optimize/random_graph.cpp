#include "random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tautomer/support/error.hpp"

namespace tautomer::testing {
namespace {

using ir::Operation;
using ir::Shape;
using ir::Size;
using ir::ValueId;

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed), has_names_(random_.below(3) == 0) {}

  ir::Graph generate() {
    Shape first(1 + random_.below(4));
    for (Size& size : first) size = random_size();
    values_.push_back(graph_.add_input("x", {ir::ElementType::f64, first}));
    const std::size_t wanted = 3 + random_.below(7);
    for (int tries = 0; values_.size() < wanted && tries < 100; ++tries) {
      try {
        const ValueId made = grow(random_.below(3) == 0 ? pick(values_) : values_.back());
        if (graph_[made].type.rank() <= 4) values_.push_back(made);
      } catch (const Error&) {
        continue;  // The shapes did not fit.
      }
    }
    graph_.add_output("y", values_.back());
    if (random_.below(3) == 0) graph_.add_output("z", pick(values_));
    return std::move(graph_);
  }

 private:
  template <class Items>
  typename Items::value_type pick(const Items& items) {
    return items.begin()[random_.below(items.size())];
  }
  Size below(std::size_t bound) { return static_cast<std::int64_t>(random_.below(std::max<std::size_t>(bound, 1))); }
  Size random_size() {
    if (has_names_ && random_.below(3) == 0) return Size::named(random_.below(2) == 0 ? "m" : "n");
    return pick(std::vector{1, 2, 2, 3, 4, 4, 6});
  }
  Shape shape(ValueId value) const { return graph_[value].type.shape; }

  ValueId constant(const Shape& of, double low = -2) {
    const ir::Extents extents = ir::evaluate(of, {});
    const bool is_uniform = low < 0 && random_.below(6) == 0;
    std::vector<double> values(ir::element_count(extents), static_cast<double>(random_.between(-1, 2)));
    for (double& value : values) value = is_uniform ? value : low + ((2 - low) * random_.unit());
    return graph_.add_constant({}, ir::Tensor::of_reals(ir::ElementType::f64, extents, values));
  }

  /// An earlier value of this shape, or a new weight, parameter or input.
  ValueId operand(const Shape& of) {
    std::vector<ValueId> alike = values_;
    alike.insert(alike.end(), graph_.inputs().begin(), graph_.inputs().end());
    std::erase_if(alike, [&](ValueId value) { return shape(value) != of; });
    if (!alike.empty() && random_.below(2) == 0) return pick(alike);
    if (ir::constant_extents(of) && random_.below(2) == 0) return constant(of);
    return graph_.add_input("in" + std::to_string(graph_.inputs().size()), {ir::ElementType::f64, of},
                            random_.below(4) == 0 ? ir::ValueKind::param : ir::ValueKind::input);
  }

  Shape broadcastable(Shape of, std::size_t kept_rank = 0) {
    const std::size_t dropped = random_.below(2) == 0 ? 0 : random_.below(of.size() + 1 - kept_rank);
    of.erase(of.begin(), of.begin() + static_cast<std::ptrdiff_t>(dropped));
    for (std::size_t axis = 0; axis + kept_rank < of.size(); ++axis) of[axis] = random_.below(5) == 0 ? 1 : of[axis];
    return of;
  }

  ValueId binary(const char* name, ValueId x, ValueId other) {
    return graph_.add(Operation(name), random_.below(2) == 0 ? std::vector{x, other} : std::vector{other, x});
  }

  ValueId product(ValueId x) {
    Shape other = shape(x);
    if (other.empty()) throw Error("a scalar");
    const bool on_right = other.size() == 1 || random_.below(3) != 0;
    const Size inner = on_right ? other.back() : other[other.size() - 2];
    other.resize(other.size() - std::min<std::size_t>(other.size(), 2));
    other.insert(other.end(), {on_right ? inner : random_size(), on_right ? random_size() : inner});
    const ValueId y = operand(random_.below(6) == 0 ? Shape{inner} : broadcastable(other, 2));
    return graph_.add(Operation("matmul"), on_right ? std::vector{x, y} : std::vector{y, x});
  }

  ValueId rearranged(ValueId x) {
    Shape to = shape(x);
    const auto at = static_cast<std::ptrdiff_t>(random_.below(to.size() + 1));
    switch (random_.below(6)) {
      case 0: return graph_.add(Operation("expand_dims", {{"axis", Size(at)}}), {x});
      case 1:
        if (at + 1 >= std::ssize(to)) throw Error("no two axes");
        to[at + 1] *= to[at];
        to.erase(to.begin() + at);
        return graph_.add(Operation("reshape", {{"shape", to}}), {x});
      case 2:
        if (at == std::ssize(to)) throw Error("no axis");
        to[at] = exact_quotient(to[at], 2).value_or(to[at]);
        to.insert(to.begin() + at + below(2).constant_part(), 2);
        return graph_.add(Operation("reshape", {{"shape", to}}), {x});
      case 3: to.insert(to.begin(), 2); return graph_.add(Operation("broadcast_to", {{"shape", to}}), {x});
      default:
        std::vector<std::size_t> order(to.size());
        std::iota(order.begin(), order.end(), 0);
        for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random_.below(i)]);
        return graph_.add(Operation("transpose", {{"perm", ir::size_list(order)}}), {x});
    }
  }

  ValueId selected(ValueId x) {
    if (shape(x).empty()) throw Error("a scalar");
    const Size axis = below(shape(x).size());
    const Size length = shape(x)[static_cast<std::size_t>(axis.constant_part())];
    if (random_.below(4) == 0) return graph_.add(Operation("concat", {{"axis", axis}}), {x, operand(shape(x))});
    if (!length.is_constant() || random_.below(3) == 0) {
      const std::vector<std::int64_t> index{random_.between(-1, 0)};
      const ir::Tensor indices = ir::Tensor::of_integers(ir::ElementType::i64, ir::Extents(random_.below(2), 1), index);
      return graph_.add(Operation("gather", {{"axis", axis}}), {x, graph_.add_constant({}, indices)});
    }
    const Size start = below(static_cast<std::size_t>(length.constant_part()));
    const Size stop = start + 1 + below(static_cast<std::size_t>((length - start).constant_part()));
    return graph_.add(Operation("slice", {{"axis", axis}, {"start", start}, {"stop", stop}}), {x});
  }

  ValueId conv(ValueId x, const Size& filters) {
    const Size channels = shape(x)[1];
    const Size groups = random_.below(4) == 0 ? 2 : 1;
    const std::int64_t width = pick(std::vector{1, 1, 3});
    Shape kernel(shape(x).size(), width);
    kernel[0] = filters;
    kernel[1] = exact_quotient(channels, groups).value_or(channels);
    std::vector operands{x, constant(kernel)};
    if (random_.below(2) == 0) operands.push_back(constant({filters}));
    const Shape pads(2 * (kernel.size() - 2), random_.below(4) == 0 ? 0 : width / 2);
    return graph_.add(Operation("conv", {{"pads", pads},
                                         {"group", groups},
                                         {"strides", Shape(kernel.size() - 2, random_.below(5) == 0 ? 2 : 1)}}),
                      operands);
  }

  ValueId layer(ValueId x) {
    const Shape of = shape(x);
    if (!of.empty() && random_.below(8) == 0) {
      const ValueId indices = graph_.add_input("ids" + std::to_string(graph_.inputs().size()),
                                               {ir::ElementType::i64, {of.begin(), of.end() - 1}});
      const ValueId rows = graph_.add(Operation("gather"), {constant({3, 6}), indices});
      return binary("add", x, graph_.add(Operation("matmul"), {rows, constant({6, of.back()})}));
    }
    if (!of.empty() && random_.below(8) == 0) {
      const ValueId joined = graph_.add(Operation("concat", {{"axis", Size(-1)}}), {x, operand(of)});
      return graph_.add(Operation("matmul"), {joined, constant({of.back() * 2, 3})});
    }
    if (of.size() == 2 && random_.below(2) == 0) {
      const Size columns = random_size();
      const Operation gemm(
          "gemm",
          {{"alpha", pick(std::vector{1.0, 0.5})}, {"beta", pick(std::vector{1.0, 2.0})}, {"trans_b", Size(1)}});
      return graph_.add(gemm, {x, operand({columns, of[1]}), operand({columns})});
    }
    if (of.size() < 2) throw Error("no channels");
    if (of.size() == 2 || random_.below(5) == 0) {
      return graph_.add(Operation("batch_norm"),
                        {x, constant({of[1]}), constant({of[1]}), constant({of[1]}), constant({of[1]}, 1)});
    }
    Shape channels(of.size() - 1, 1);
    channels[0] = of[1];
    const Shape window(of.size() - 2, 2);
    switch (random_.below(10)) {
      case 6: {
        Shape pads(2 * of.size());
        for (Size& amount : pads) amount = random_.below(3) == 0 ? 1 : 0;
        pads[0] = pads[1] = pads[of.size()] = pads[of.size() + 1] = 0;
        const ValueId padded = graph_.add(Operation("pad", {{"pads", pads}}), {x});
        return random_.below(2) == 0 ? conv(padded, 2)
                                     : graph_.add(Operation("avg_pool", {{"kernel", window}}), {padded});
      }
      case 7: {
        Shape kernel(of.size(), 2);
        kernel[0] = of[1];
        const Operation spread("conv_transpose", {{"strides", window}, {"group", 1 + below(2)}});
        const ValueId wide = graph_.add(spread, {x, constant(kernel)});
        channels[0] = shape(wide)[1];
        return binary(pick(std::vector{"add", "mul"}), wide, constant(channels));
      }
      case 0: return binary(pick(std::vector{"add", "sub"}), conv(x, 4), conv(x, 4));
      case 3: return conv(conv(x, 4), 2);
      case 4:
      case 8: return selected(conv(x, 2));
      case 5: {
        const ValueId first = conv(x, 2);
        ir::Node twin = graph_[graph_[first].producer];
        twin.operands.front() = operand(of);
        return binary(pick(std::vector{"add", "sub"}), first, graph_.add(twin.operation, twin.operands));
      }
      case 1: return conv(binary(pick(std::vector{"add", "mul"}), x, constant(channels)), 2);
      case 2:
        return graph_.add(Operation("avg_pool", {{"kernel", window},
                                                 {"strides", window},
                                                 {"pads", Shape(2 * window.size(), below(2))},
                                                 {"count_pads", below(2)}}),
                          {conv(x, 4)});
      default: return conv(x, pick(std::vector{2, 4}));
    }
  }

  /// An operator that rules only move slices and transposes across.
  ValueId passed_through(ValueId x) {
    const Size axis = below(shape(x).size());
    const auto at = static_cast<std::size_t>(axis.constant_part());
    Shape amounts(2 * shape(x).size(), 0);
    Shape sizes = shape(x);
    if (sizes.empty()) throw Error("a scalar");
    amounts[at] = 1;
    switch (random_.below(8)) {
      case 0: return graph_.add(Operation("cumsum", {{"axis", axis}, {"reverse", below(2)}}), {x});
      case 1: return graph_.add(Operation("pad_from", {{"pads", amounts}, {"mode", "edge"}}), {x});
      case 2: return graph_.add(Operation("pad_with", {{"pads", amounts}}), {x, constant({})});
      case 3: return graph_.add(Operation("triangle", {{"upper", below(2)}}), {x});
      case 4: sizes[at] *= 2; return graph_.add(Operation("resize", {{"shape", sizes}, {"mode", "linear"}}), {x});
      case 5: {
        const Size step = pick(std::vector{-1, 2});
        return graph_.add(
            Operation("strided_slice", {{"axis", axis}, {"start", Size(0)}, {"stop", sizes[at]}, {"step", step}}), {x});
      }
      case 6:
        sizes.assign(sizes.size(), 1);
        sizes[at] = 2;
        return graph_.add(Operation("tile", {{"repeats", sizes}}), {x});
      default:
        const ValueId mask = graph_.add(Operation("less"), {x, constant({}, 1)});
        return graph_.add(Operation("cast", {{"to", "f64"}}), {graph_.add(Operation("cast", {{"to", "i32"}}), {mask})});
    }
  }

  ValueId grow(ValueId x) {
    const Size axis = below(shape(x).size());
    switch (random_.below(18)) {
      case 16: return passed_through(x);
      case 17: return rearranged(passed_through(rearranged(x)));
      case 0:
      case 1:
      case 2: return binary(pick(std::vector{"add", "add", "sub", "mul", "mul"}), x, operand(broadcastable(shape(x))));
      case 3:
      case 4:
      case 5: return product(x);
      case 6: return binary(pick(std::vector{"add", "sub"}), product(x), product(x));
      case 7:
      case 8: return rearranged(x);
      case 9:
      case 10: return selected(x);
      case 11:
        return graph_.add(Operation(pick(std::vector{"sum", "sum", "mean", "mean", "max", "min", "prod"}),
                                    {{"axis", axis}, {"keepdims", below(2)}}),
                          {x});
      case 12: return graph_.add(Operation(pick(std::vector{"relu", "relu", "neg", "tanh"})), {x});
      case 13:
        if (random_.below(2) == 0) return graph_.add(Operation("div"), {x, constant({}, 1)});
        return random_.below(2) == 0 ? graph_.add(Operation("softmax", {{"axis", axis}}), {x})
                                     : graph_.add(Operation("layer_norm"),
                                                  {x, operand(shape(x).empty() ? Shape() : Shape{shape(x).back()})});
      default: return layer(x);
    }
  }

  Random random_;
  bool has_names_;
  ir::Graph graph_;
  std::vector<ValueId> values_;
};

}  // namespace

ir::Graph random_graph(std::uint64_t seed) { return Generator(seed).generate(); }

ir::Tensor random_tensor(const ir::Type& type, const ir::SizeValues& sizes, Random& random) {
  const ir::Extents extents = ir::evaluate(type.shape, sizes);
  std::vector<double> values(ir::element_count(extents));
  for (double& value : values) value = is_float(type.element) ? (4 * random.unit()) - 2 : 0;
  return ir::Tensor::of_reals(type.element, extents, values);
}

eval::Bindings random_inputs(const ir::Graph& graph, const ir::SizeValues& sizes, Random& random) {
  eval::Bindings inputs;
  for (const ValueId input : graph.inputs()) inputs.emplace(input, random_tensor(graph[input].type, sizes, random));
  return inputs;
}

bool nearly_equal(const ir::Tensor& wanted, const ir::Tensor& got) {
  if (wanted.extents() != got.extents()) return false;
  double scale = 1;
  for (std::size_t i = 0; i < wanted.element_count(); ++i) scale = std::max(scale, std::abs(wanted.real_at(i)));
  for (std::size_t i = 0; i < wanted.element_count(); ++i) {
    if (std::isfinite(wanted.real_at(i)) && !(std::abs(wanted.real_at(i) - got.real_at(i)) <= 1e-7 * scale))
      return false;
  }
  return true;
}

}  // namespace tautomer::testing
