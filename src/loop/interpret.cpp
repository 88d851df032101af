#include "tautomer/loop/interpret.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "tautomer/eval/interpreter.hpp"

namespace tautomer::loop {
namespace {

/// The type says which of the two counts.
struct Scalar {
  double real = 0;
  std::int64_t whole = 0;
};

Scalar of_real(double value, ir::ElementType type) {
  return {type == ir::ElementType::f64 ? value : static_cast<float>(value)};
}

Scalar of_whole(std::uint64_t bits, ir::ElementType type) {
  const std::size_t spare = 64 - (8 * byte_width(type));
  return {0, is_unsigned(type) ? static_cast<std::int64_t>(bits << spare >> spare)
                               : static_cast<std::int64_t>(bits << spare) >> spare};
}

Scalar converted(Scalar value, ir::ElementType from, ir::ElementType to) {
  const bool is_large = from == ir::ElementType::u64;
  const auto bits = static_cast<std::uint64_t>(value.whole);
  const double real = is_float(from) ? value.real
                      : is_large     ? static_cast<double>(bits)
                                     : static_cast<double>(value.whole);
  if (to == ir::ElementType::boolean) return {0, real != 0 ? 1 : 0};
  if (is_half(to)) return {ir::widen_half(to, ir::narrow_to_half(to, real))};
  if (is_float(to)) return of_real(real, to);
  if (!is_float(from)) return of_whole(bits, to);
  const double truncated = std::trunc(real);
  return {0, ir::Tensor::of_reals(to, {}, {&truncated, 1}).integer_at(0)};
}

double real_function(ir::Function function, double a, double b) {
  switch (function) {
    using enum ir::Function;
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return a / b;
    case maximum: return a >= b || std::isnan(a) ? a : b;
    case minimum: return a <= b || std::isnan(a) ? a : b;
    case pow: return std::pow(a, b);
    case neg: return -a;
    case abs: return std::abs(a);
    case exp: return std::exp(a);
    case log: return std::log(a);
    case sqrt: return std::sqrt(a);
    case tanh: return std::tanh(a);
    case erf: return std::erf(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case floor: return std::floor(a);
    case round: return std::nearbyint(a);
    default: return std::fmod(a, b);
  }
}

std::uint64_t whole_function(ir::Function function, std::uint64_t a, std::uint64_t b, bool is_signed) {
  const auto with_sign = [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); };
  const auto is_less = [&](std::uint64_t x, std::uint64_t y) {
    return is_signed ? with_sign(x) < with_sign(y) : x < y;
  };
  const auto quotient = [&] {
    if (b == 0) throw Error("integer division by 0");
    return !is_signed ? a / b : with_sign(b) == -1 ? -a : static_cast<std::uint64_t>(with_sign(a) / with_sign(b));
  };
  std::uint64_t power = 1;
  switch (function) {
    using enum ir::Function;
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return quotient();
    case remainder: return a - (quotient() * b);
    case maximum: return is_less(a, b) ? b : a;
    case minimum: return is_less(b, a) ? b : a;
    case equal: return a == b ? 1 : 0;
    case less: return is_less(a, b) ? 1 : 0;
    case neg: return -a;
    case abs: return is_less(a, 0) ? -a : a;
    case pow:
      if (is_less(b, 0)) throw Error("an integer has no negative powers");
      for (; b != 0; b >>= 1U, a *= a) power *= (b & 1U) != 0 ? a : 1;
      return power;
    default: throw Error("a real function is undefined on integers");
  }
}

/// `type` is that of the last operand.
Scalar applied(ir::Function function, const std::array<Scalar, 3>& x, ir::ElementType type) {
  if (function == ir::Function::select) return x[x[0].whole != 0 ? 1 : 2];
  if (!is_float(type)) {
    return of_whole(whole_function(function, static_cast<std::uint64_t>(x[0].whole),
                                   static_cast<std::uint64_t>(x[1].whole), !is_unsigned(type)),
                    type);
  }
  if (function == ir::Function::equal) return {0, x[0].real == x[1].real ? 1 : 0};
  if (function == ir::Function::less) return {0, x[0].real < x[1].real ? 1 : 0};
  return of_real(real_function(function, x[0].real, x[1].real), type);
}

class LoopInterpreter {
 public:
  LoopInterpreter(const Program& program, std::span<const ir::Tensor> inputs, ir::SizeValues sizes)
      : program_(program), values_(std::move(sizes)) {
    for (const Size& size : program.requirements) {
      if (ir::evaluate(size, values_) < 0) throw Error(fmt::format("the program needs {} >= 0", to_string(size)));
    }
    for (std::size_t at = 0; at < program.buffers.size(); ++at) {
      const Buffer& buffer = program.buffers[at];
      Memory& memory = memories_[buffer.name] = {&buffer, ir::evaluate(buffer.type.shape, values_)};
      allocate(memory, std::nullopt);
      if (buffer.role != Role::input) continue;
      if (at >= inputs.size() || inputs[at].extents() != memory.shape)
        throw Error(fmt::format("{} is not given in its shape", buffer.name));
      for (std::size_t i = 0; i < memory.elements.size(); ++i)
        memory.elements[i] =
            is_float(buffer.type.element) ? Scalar{inputs[at].real_at(i)} : Scalar{0, inputs[at].integer_at(i)};
    }
    for (const Statement& nest : program.nests) {
      const std::vector<Site> sites = sites_of(nest);
      for (const Site& site : sites) {
        const Buffer& buffer = program.buffer(site.block->name);
        if (site.block->window && buffer.role == Role::temporary)
          windows_[home_of(site, sites, buffer.scope).loop].push_back(site.block);
        if (site.block->fold) restart(*site.block);
      }
    }
  }

  std::vector<ir::Tensor> run() {
    for (const Statement& nest : program_.nests) execute(nest);
    std::vector<ir::Tensor> outputs;
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.role != Role::output) continue;
      const Memory& memory = memories_.at(buffer.name);
      std::vector<double> reals;
      std::vector<std::int64_t> wholes;
      for (const std::optional<Scalar>& element : memory.elements) {
        if (!element) throw Error(fmt::format("a part of {} is never written", buffer.name));
        reals.push_back(element->real);
        wholes.push_back(element->whole);
      }
      const ir::ElementType type = buffer.type.element;
      outputs.push_back(is_float(type) ? ir::Tensor::of_reals(type, memory.shape, reals)
                                       : ir::Tensor::of_integers(type, memory.shape, wholes));
    }
    return outputs;
  }

 private:
  struct Memory {
    const Buffer* buffer = nullptr;
    ir::Extents shape;
    /// Of the part that is stored.
    ir::Extents origin;
    ir::Extents extents;
    std::vector<std::optional<Scalar>> elements;
  };
  using Known = std::unordered_map<const Expression*, Scalar>;

  void allocate(Memory& memory, const std::optional<Window>& window) {
    memory.extents = window ? ir::evaluate(window->shape, values_) : memory.shape;
    memory.origin.assign(memory.shape.size(), 0);
    for (std::size_t axis = 0; window && axis < memory.shape.size(); ++axis) {
      memory.origin[axis] = evaluate(window->origin[axis], values_);
      memory.extents[axis] = std::max<std::int64_t>(memory.extents[axis], 0);
    }
    memory.elements.assign(ir::element_count(memory.extents), std::nullopt);
  }

  Scalar start_of(const Block& block) {
    Known known;
    return value_of(identity_of(block.fold.value(), program_.buffer(block.name).type.element), known);
  }

  /// A fold without terms never runs, and yet gives its identity.
  void restart(const Block& block) {
    const auto is_empty = [&](const Axis& axis) { return axis.reduces && ir::evaluate(axis.extent, values_) <= 0; };
    if (std::ranges::any_of(block.axes, is_empty))
      std::ranges::fill(memories_.at(block.name).elements, start_of(block));
  }

  std::optional<Scalar>& element(const std::string& buffer, std::span<const Index> indices) {
    Memory& memory = memories_.at(buffer);
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const std::int64_t index = evaluate(indices[axis], values_);
      const std::int64_t inside = index - memory.origin[axis];
      if (index < 0 || index >= memory.shape[axis] || inside < 0 || inside >= memory.extents[axis])
        throw Error(fmt::format("the index {} lies outside what {} stores of axis {}", index, buffer, axis));
      position = (position * memory.extents[axis]) + inside;
    }
    return memory.elements[static_cast<std::size_t>(position)];
  }

  void execute(const Statement& statement) {
    if (const Block* block = statement.block()) return execute(*block);
    const Loop& loop = *statement.loop();
    for (std::int64_t counter = 0, extent = ir::evaluate(loop.extent, values_); counter < extent; ++counter) {
      values_[loop.name] = counter;
      for (const Block* block : windows_[&loop]) {
        allocate(memories_.at(block->name), block->window);
        if (block->fold) restart(*block);
      }
      for (const Statement& inner : loop.body) execute(inner);
    }
    values_.erase(loop.name);
  }

  bool holds(const Less& condition) const {
    return evaluate(condition.left, values_) < evaluate(condition.right, values_);
  }

  void execute(const Block& block) {
    if (!std::ranges::all_of(block.predicate, [&](const Less& part) { return holds(part); })) return;
    bool is_first = true;
    for (const Axis& axis : block.axes) {
      const std::int64_t value = values_[axis.name] = evaluate(axis.binding, values_);
      if (value < 0 || value >= ir::evaluate(axis.extent, values_))
        throw Error(fmt::format("{} of {} leaves its range", axis.name, block.name));
      is_first &= !axis.reduces || value == 0;
    }
    Known known;
    const Scalar value = value_of(block.value, known);
    std::optional<Scalar>& target = element(block.name, block.target());
    if (block.fold && is_first) target = start_of(block);
    if (block.fold && !target) throw Error(fmt::format("{} gets a term before its first", block.name));
    target = block.fold ? applied(eval::function_of(*block.fold), {*target, value}, block.value->type) : value;
  }

  Scalar value_of(const Value& value, Known& known) {
    if (const auto found = known.find(value.get()); found != known.end()) return found->second;
    const Scalar result = computed(*value, known);
    return known[value.get()] = result;
  }

  Scalar computed(const Expression& node, Known& known) {
    std::array<Scalar, 3> operands;
    switch (node.kind) {
      using enum Expression::Kind;
      case number: return converted({node.number}, ir::ElementType::f64, node.type);
      case position: return {0, evaluate(node.indices[0], values_)};
      case load:
        if (const std::optional<Scalar>& stored = element(node.name, node.indices)) return *stored;
        throw Error(fmt::format("an element of {} is read before it is written", node.name));
      case call:
        for (std::size_t at = 0; at < node.operands.size(); ++at) operands[at] = value_of(node.operands[at], known);
        return applied(node.function, operands, node.operands.back()->type);
      case cast: return converted(value_of(node.operands[0], known), node.operands[0]->type, node.type);
      case choice: return value_of(node.operands[holds(node.condition()) ? 0 : 1], known);
      case lookup: break;
    }
    const std::int64_t length = ir::evaluate(node.variable().size, values_);
    const std::int64_t index = value_of(node.operands[0], known).whole;
    if (index < (is_unsigned(node.operands[0]->type) ? 0 : -length) || index >= length)
      throw Error(fmt::format("the index {} is out of range for {} elements", index, length));
    values_[node.variable().name] = index < 0 ? index + length : index;
    Known inside = known;
    return value_of(node.operands[1], inside);
  }

  const Program& program_;
  /// The sizes, and the variables that are set.
  ir::SizeValues values_;
  std::map<std::string, Memory, std::less<>> memories_;
  std::map<const Loop*, std::vector<const Block*>> windows_;
};

}  // namespace

std::vector<ir::Tensor> interpret(const Program& program, std::span<const ir::Tensor> inputs,
                                  const ir::SizeValues& sizes) {
  return LoopInterpreter(program, inputs, sizes).run();
}

}  // namespace tautomer::loop
