#include "read/size_facts.hpp"

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

bool SizeFacts::start_pass() {
  for (auto& entry : names_) entry.second.uses = 0;
  has_instances_ = false;
  return std::exchange(has_news_, false);
}

ir::Size SizeFacts::input_size(const std::string& name) {
  Name& known = names_[name];
  if (known.uses == known.equal.size()) known.equal.add();
  const std::uint32_t instance = known.equal.find(known.uses++);
  has_instances_ |= instance != 0;
  return ir::Size(ir::Symbol(name, instance));
}

void SizeFacts::collect(const ir::Size& size, Instances& instances) {
  map_names(size, [&](const ir::Symbol& symbol) {
    instances[symbol.name()].push_back(symbol.instance());
    return ir::Size(symbol);
  });
}

void SizeFacts::unite(const Instances& instances) {
  for (const auto& [name, numbers] : instances) {
    for (const std::uint32_t number : numbers) {
      if (number == numbers.front()) continue;
      UnionFind<std::uint32_t>& equal = names_.at(name).equal;
      has_news_ |= equal.find(number) != equal.find(numbers.front());
      equal.unite(number, numbers.front());
    }
  }
}

bool SizeFacts::equate(const ir::Size& a, const ir::Size& b) {
  if (a == b || !has_instances_ || merge_instances(a) != merge_instances(b)) return a == b;
  Instances instances;
  collect(a - b, instances);
  unite(instances);
  return true;
}

bool SizeFacts::fits_if_equal(const ir::Operation& operation, std::span<const ir::Type> operands,
                              const Instances& equal) {
  const auto merged = [&](const ir::Size& size) {
    return map_names(size, [&](const ir::Symbol& symbol) {
      const auto found = equal.find(symbol.name());
      const bool is_merged = found != equal.end() && std::ranges::binary_search(found->second, symbol.instance());
      return ir::Size(is_merged ? ir::Symbol(symbol.name(), found->second.front()) : symbol);
    });
  };
  std::vector<ir::Type> types(operands.begin(), operands.end());
  try {
    for (ir::Type& type : types) std::ranges::transform(type.shape, type.shape.begin(), merged);
    ir::apply(map_sizes(operation, merged), types);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void SizeFacts::equate_to_fit(const ir::Operation& operation, std::span<const ir::Type> operands) {
  if (!has_instances_) return;
  Instances equal;
  for (const ir::Type& type : operands) {
    for (const ir::Size& size : type.shape) collect(size, equal);
  }
  map_sizes(operation, [&](const ir::Size& size) {
    collect(size, equal);
    return size;
  });
  for (auto& [name, numbers] : equal) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  }
  std::erase_if(equal, [](const auto& entry) { return entry.second.size() < 2; });
  if (equal.empty() || !fits_if_equal(operation, operands, equal)) return;

  // Sets apart again each name, and then each instance, that the operation can do without. The bounds keep a node with
  // thousands of operands linear.
  constexpr std::size_t most_names = 64;
  constexpr std::size_t most_instances = 8;
  for (auto& [name, numbers] : equal) {
    if (equal.size() > most_names) break;
    std::vector<std::uint32_t> all = std::exchange(numbers, {});
    if (fits_if_equal(operation, operands, equal)) continue;
    numbers = all;
    for (const std::uint32_t number : std::span(all).first(all.size() <= most_instances ? all.size() : 0)) {
      const std::vector<std::uint32_t> with = numbers;
      std::erase(numbers, number);
      if (!fits_if_equal(operation, operands, equal)) numbers = with;
    }
  }
  unite(equal);
}

void SizeFacts::pin(const std::string& name, std::size_t axis, std::int64_t length) {
  has_news_ |= pins_.try_emplace({name, axis}, length).second;
}

const std::int64_t* SizeFacts::pinned(std::string_view name, std::size_t axis) const {
  const auto found = pins_.find({std::string(name), axis});
  return found == pins_.end() ? nullptr : &found->second;
}

}  // namespace tautomer::onnx
