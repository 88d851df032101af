#include "grammar.hpp"

#include <algorithm>
#include <bit>

#include "attributes.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;

constexpr double operator_cost = 1024;

bool is_size(AttributeKind kind) {
  return kind == AttributeKind::start || kind == AttributeKind::stop || kind == AttributeKind::shape;
}

std::uint64_t head_of(const ir::Operation& operation) {
  std::uint64_t head = hash_text(operation.name());
  for (std::size_t index = 0; index < operation.attributes().size(); ++index) {
    const std::span<const ir::Size> numbers = ir::sizes_of(operation.attributes()[index]);
    head = mix(head, numbers.size());
    if (is_size(operation.op().attributes[index].kind)) continue;
    for (const ir::Size& number : numbers) head = mix(head, static_cast<std::uint64_t>(number.constant_part()));
  }
  return head;
}

/// Whether `op` has a function that is not rational, or divides by an operand, on the first operands that it takes.
bool is_inexact(const ir::Operator& op) {
  for (const ir::Shape& shape : {ir::Shape{2, 2}, ir::Shape{2, 2, 4, 4}}) {
    const std::vector<ir::Type> operands(searched_arity(op), {ir::ElementType::f64, shape});
    for (const ir::Operation& operation : search_attributes(op, shape, {})) {
      const std::optional<ir::Application> application = try_apply(operation, operands);
      if (!application) continue;
      const auto kernel =
          at_place("cannot search " + quote(op.name), [&] { return Kernel::compile(application->definition, {}); });
      return kernel && kernel->precision() == Precision::approximate;
    }
  }
  return false;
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

std::vector<ir::Size> sizes_in(const ir::Operation& operation) {
  std::vector<ir::Size> sizes;
  ir::map_sizes(operation, [&](const ir::Size& size) { return sizes.emplace_back(size); });
  return sizes;
}

Grammar::Grammar(const Workload& workload) : workload_(workload) {
  const std::vector<std::string> names = size_names(workload.variables);
  for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) trials_[trial] = trial_sizes(names, trial);
  for (const ir::Declaration& variable : workload.variables) {
    targets_.push_back(variable.shape);
    most_unit_axes_ = std::max(most_unit_axes_, std::ranges::count(variable.shape, ir::Size(1)));
  }
  for (const ir::Operator* op : workload.operators) {
    arity_ = std::max(arity_, searched_arity(*op));
    if (is_inexact(*op)) precision_ = Precision::approximate;
  }
}

TypeId Grammar::intern(const ir::Type& type) {
  const auto [entry, is_new] = type_ids_.try_emplace(type, TypeId(types_.size()));
  if (is_new) types_.push_back(type);
  return entry->second;
}

void Grammar::prepare(std::span<const OperandTypes> wanted) {
  std::vector<OperandTypes> fresh;
  for (const OperandTypes& operands : wanted) {
    if (by_operands_.try_emplace(operands).second) fresh.push_back(operands);
  }
  std::vector<std::vector<Prepared>> found(fresh.size());
  parallel_for(fresh.size(), [&](std::size_t index) { found[index] = search(fresh[index]); });
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    for (auto& [production, result] : std::exchange(found[index], {})) {
      if (find(fresh[index], production.operation).valid()) continue;
      production.operands = fresh[index];
      production.result = intern(result);
      by_operands_[production.operands].emplace_back(productions_.size());
      productions_.push_back(std::move(production));
    }
  }
}

std::span<const ProductionId> Grammar::productions(const OperandTypes& operands) const {
  const auto entry = by_operands_.find(operands);
  return entry == by_operands_.end() ? std::span<const ProductionId>() : entry->second;
}

ProductionId Grammar::find(const OperandTypes& operands, const ir::Operation& operation) const {
  const std::span<const ProductionId> all = productions(operands);
  const auto found = std::ranges::find_if(all, [&](ProductionId id) { return (*this)[id].operation == operation; });
  return found == all.end() ? ProductionId() : *found;
}

bool Grammar::has_production(const ir::Operator& op) const {
  return std::ranges::any_of(productions_, [&](const Production& one) { return one.searched == &op; });
}

std::vector<Grammar::Prepared> Grammar::search(const OperandTypes& operands) const {
  std::vector<ir::Type> types;
  for (const TypeId operand : operands) {
    if (operand.valid()) types.push_back(type(operand));
  }
  std::vector<Prepared> found;
  for (const ir::Operator* op : workload_.operators) {
    // Indices are sampled as the two ends of an axis, so they must reach a gather as they are.
    const auto is_misplaced = [&](const ir::Type& type) {
      return is_integer(type.element) && std::cmp_not_equal(&type - types.data(), op->index_operand);
    };
    if (searched_arity(*op) != types.size() || std::ranges::any_of(types, is_misplaced)) continue;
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
  // More axes of size 1 multiply the terms, and teach nothing that the first does not.
  if (result.size() > workload_.max_rank || std::ranges::count(result, ir::Size(1)) > most_unit_axes_ ||
      !is_modest(result)) {
    return std::nullopt;
  }
  Production production{
      .operation = application->operation, .searched = &operation.op(), .head = head_of(application->operation)};
  for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
    std::optional<Kernel> kernel = at_place("cannot search " + quote(operation.name()),
                                            [&] { return Kernel::compile(application->definition, trials_[trial]); });
    if (!kernel) return std::nullopt;
    production.kernels[trial] = std::move(*kernel);
  }
  production.weight = operands.size() == 1 && is_compound(production.operation) ? 2 : 1;
  // A compound operation loses a tie with what it abbreviates, so rules are stated in plain ones.
  production.cost = (production.weight == 1 ? operator_cost : 2.5 * operator_cost) +
                    static_cast<double>(ir::evaluate(application->flops(), trials_[0]));
  production.is_subject =
      workload_.subjects.empty() || std::ranges::count(workload_.subjects, production.searched) != 0;
  return Prepared{std::move(production), application->type()};
}

}  // namespace tautomer::synth
