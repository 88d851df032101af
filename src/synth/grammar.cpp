#include "grammar.hpp"

#include <algorithm>
#include <bit>

#include "attributes.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;

constexpr double operator_cost = 1024;

bool is_size(AttributeKind kind) {
  return kind == AttributeKind::start || kind == AttributeKind::stop || kind == AttributeKind::shape;
}

std::span<const ir::Size> as_sizes(const ir::Attribute& attribute) {
  if (const auto* one = std::get_if<ir::Size>(&attribute)) return {one, 1};
  if (const auto* several = std::get_if<std::vector<ir::Size>>(&attribute)) return *several;
  return {};
}

std::uint64_t production_key(OperandShapes operands, std::uint64_t head, std::span<const GenericSize> sizes) {
  std::uint64_t key = mix(head, (std::uint64_t{operands[0].index()} << 32U) | operands[1].index());
  for (const GenericSize size : sizes) key = mix(key, static_cast<std::uint64_t>(size));
  return key;
}

/// Sizes of higher degree come only from broadcasting one flattened tensor against another.
bool is_modest(const ir::Shape& shape) {
  constexpr std::size_t max_degree = 5;
  const ir::Size count = ir::product(shape);
  return count.is_constant() || count.monomials().front().symbols.size() <= max_degree;
}

}  // namespace

std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

std::uint64_t head_of(const ir::Operation& operation) {
  std::uint64_t head = hash_text(operation.name());
  for (std::size_t index = 0; index < operation.attributes().size(); ++index) {
    const ir::Attribute& attribute = operation.attributes()[index];
    head = mix(head, as_sizes(attribute).size());
    if (is_size(operation.op().attributes[index].kind)) continue;
    for (const ir::Size& number : as_sizes(attribute)) {
      head = mix(head, static_cast<std::uint64_t>(number.constant_part()));
    }
    if (const auto* real = std::get_if<double>(&attribute)) head = mix(head, std::bit_cast<std::uint64_t>(*real));
    if (const auto* text = std::get_if<std::string>(&attribute)) head = mix(head, hash_text(*text));
  }
  return head;
}

std::vector<ir::Size> sizes_in(const ir::Operation& operation) {
  std::vector<ir::Size> sizes;
  for (std::size_t index = 0; index < operation.attributes().size(); ++index) {
    if (!is_size(operation.op().attributes[index].kind)) continue;
    std::ranges::copy(as_sizes(operation.attributes()[index]), std::back_inserter(sizes));
  }
  return sizes;
}

Grammar::Grammar(const Workload& workload) : workload_(workload) {
  constexpr std::array<GenericSize, 6> primes = {503, 709, 1013, 1451, 1999, 2843};
  const std::vector<std::string> names = size_names(workload.variables);
  for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) trials_[trial] = trial_sizes(names, trial);
  for (std::size_t name = 0; name < names.size(); ++name) generic_[names[name]] = primes.at(name);
  for (const ir::Declaration& variable : workload.variables) targets_.push_back(variable.shape);
}

ShapeId Grammar::intern(const ir::Shape& shape) {
  const auto [entry, is_new] = shape_ids_.try_emplace(shape, ShapeId(shapes_.size()));
  if (is_new) {
    shapes_.push_back(shape);
    generic_shapes_.push_back(ir::evaluate(shape, generic_));
  }
  return entry->second;
}

void Grammar::prepare(std::span<const OperandShapes> wanted) {
  std::vector<OperandShapes> fresh;
  for (const OperandShapes& operands : wanted) {
    if (by_operands_.try_emplace(operands).second) fresh.push_back(operands);
  }
  std::vector<std::vector<Prepared>> found(fresh.size());
  parallel_for(fresh.size(), [&](std::size_t index) { found[index] = search(fresh[index]); });
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    for (auto& [production, result] : std::exchange(found[index], {})) {
      production.operands = fresh[index];
      const ProductionId id(productions_.size());
      if (!by_key_.try_emplace(production_key(production.operands, production.head, production.sizes), id).second)
        continue;
      production.result = intern(result);
      by_operands_[production.operands].push_back(id);
      heads_.push_back(production.head);
      productions_.push_back(std::move(production));
    }
  }
}

std::span<const ProductionId> Grammar::productions(OperandShapes operands) const {
  const auto entry = by_operands_.find(operands);
  return entry == by_operands_.end() ? std::span<const ProductionId>() : entry->second;
}

ProductionId Grammar::find(OperandShapes operands, std::uint64_t head, std::span<const GenericSize> sizes) const {
  const auto entry = by_key_.find(production_key(operands, head, sizes));
  return entry == by_key_.end() ? ProductionId() : entry->second;
}

std::vector<Grammar::Prepared> Grammar::search(OperandShapes operands) const {
  std::vector<ir::Type> types;
  for (const ShapeId operand : operands) {
    if (operand.valid()) types.push_back({ir::ElementType::f64, shape(operand)});
  }
  std::vector<Prepared> found;
  for (const ir::Operator* op : workload_.operators) {
    if (searched_arity(*op) != types.size()) continue;
    for (const ir::Operation& operation : search_attributes(*op, types[0].shape, targets_)) {
      if (!workload_.compound && is_compound(operation)) continue;
      if (std::optional<Prepared> production = build(operation, types)) found.push_back(std::move(*production));
    }
  }
  return found;
}

std::optional<Grammar::Prepared> Grammar::build(const ir::Operation& operation,
                                                std::span<const ir::Type> operands) const {
  const std::optional<ir::Application> application = try_apply(operation, operands);
  if (!application) return std::nullopt;
  const ir::Shape& result = application->type().shape;
  // A second axis of size 1 multiplies the terms and teaches nothing that the first does not.
  if (result.size() > workload_.max_rank || std::ranges::count(result, ir::Size(1)) > 1 || !is_modest(result)) {
    return std::nullopt;
  }
  Production production{.operation = application->operation, .head = head_of(application->operation)};
  for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
    try {
      std::optional<Kernel> kernel = Kernel::compile(application->definition, trials_[trial]);
      if (!kernel) return std::nullopt;
      production.kernels[trial] = std::move(*kernel);
    } catch (const Error& error) {
      throw Error("cannot search " + quote(operation.name()), error.what());
    }
  }
  production.sizes = ir::evaluate(sizes_in(production.operation), generic_);
  production.weight = operands.size() == 1 && is_compound(production.operation) ? 2 : 1;
  // A compound operation loses a tie with what it abbreviates, so rules are stated in plain ones.
  production.cost = (production.weight == 1 ? operator_cost : 2.5 * operator_cost) +
                    static_cast<double>(ir::evaluate(application->flops(), trials_[0]));
  return Prepared{std::move(production), result};
}

}  // namespace tautomer::synth
