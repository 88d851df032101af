#include "read/size_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "origin.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

bool SizeFacts::start_pass() {
  for (auto& entry : names_) entry.second.arose = entry.second.uses = 0;
  place_ = nullptr;
  has_instances_ = false;
  return std::exchange(has_news_, false);
}

void SizeFacts::learn(bool is_new) {
  has_news_ |= is_new;
  if (is_new) constraining_.insert(place_);
}

std::uint32_t SizeFacts::add_instance(Name& name, Instance instance) {
  name.instances.push_back(std::move(instance));
  return name.equal.add();
}

ir::Size SizeFacts::settled(const ir::Symbol& symbol) const {
  const Name& name = names_.at(symbol.name());
  const std::uint32_t root = name.equal.find(symbol.instance());
  const std::optional<ir::Size>& value = name.instances[root].value;
  if (!value) return ir::Size(ir::Symbol(symbol.name(), root));
  return map_names(*value, [&](const ir::Symbol& earlier) { return settled(earlier); });
}

SizeFacts::Instance* SizeFacts::own_instance(const ir::Symbol& symbol) {
  const auto found = names_.find(symbol.name());
  if (symbol.kind() != ir::Symbol::Kind::named || found == names_.end()) return nullptr;
  Instance& instance = found->second.instances[found->second.equal.find(symbol.instance())];
  return instance.place == place_ ? &instance : nullptr;
}

ir::Size SizeFacts::input_size(const std::string& name) {
  Name& known = names_[name];
  if (known.uses == known.instances.size()) add_instance(known, {});
  has_instances_ |= known.equal.find(known.uses) != 0;
  return settled(ir::Symbol(name, known.uses++));
}

ir::Size SizeFacts::result_size(std::string_view name, std::size_t axis, std::string_view maker) {
  std::string& own = result_names_[{std::string(name), axis}];
  if (own.empty()) {
    // A leading star or question mark has a meaning of its own in the name of a size.
    maker.remove_prefix(std::min(maker.find_first_not_of("*?"), maker.size()));
    own = fmt::format("{}{}{}", maker, data_size_mark, axis);
    if (names_.contains(own)) own += fmt::format(".{}", result_names_.size());
    while (names_.contains(own)) own += '0';
    add_instance(names_[own], {place_});
  }
  names_.at(own).arose = ++arisen_;
  const std::optional<ir::Size>& value = names_.at(own).instances.front().value;
  // What it was found to equal may hold a size that this pass has done without.
  if (value && !has_arisen(*value)) names_.at(own).instances.front().value.reset();
  return settled(ir::Symbol(own));
}

bool SizeFacts::is_of_result(const ir::Symbol& symbol) const {
  const auto found = names_.find(symbol.name());
  return symbol.kind() == ir::Symbol::Kind::named && symbol.instance() == 0 && found != names_.end() &&
         found->second.arose > 0;
}

bool SizeFacts::has_arisen(const ir::Size& size) const {
  std::vector<std::string> names;
  ir::collect_names(size, names);
  return std::ranges::all_of(
      names, [&](const std::string& name) { return names_.at(name).uses > 0 || names_.at(name).arose > 0; });
}

ir::Size SizeFacts::inside(const ir::Size& outer, Place place) {
  return map_names(outer, [&](const ir::Symbol& symbol) {
    const auto [entry, is_new] = inner_instances_.try_emplace({place, symbol});
    if (is_new) entry->second = add_instance(names_.at(symbol.name()), {place, symbol});
    has_instances_ = true;
    return settled(ir::Symbol(symbol.name(), entry->second));
  });
}

std::optional<ir::Size> SizeFacts::outside(const ir::Size& inner, Place place) const {
  bool is_known_outside = true;
  ir::Size outer = map_names(inner, [&](const ir::Symbol& symbol) {
    const Instance& instance = names_.at(symbol.name()).instances[symbol.instance()];
    is_known_outside &= instance.place == place && instance.outer.has_value();
    return instance.outer ? settled(*instance.outer) : ir::Size(symbol);
  });
  return is_known_outside ? std::optional(std::move(outer)) : std::nullopt;
}

std::map<ir::Symbol, ir::Size> SizeFacts::outer_sizes() const {
  std::map<ir::Symbol, ir::Size> sizes;
  for (const auto& [key, instance] : inner_instances_) {
    sizes.emplace(ir::Symbol(key.second.name(), instance), settled(key.second));
  }
  return sizes;
}

void SizeFacts::collect(const ir::Size& size, Instances& instances) {
  map_names(size, [&](const ir::Symbol& symbol) {
    instances[symbol.name()].push_back(symbol.instance());
    return ir::Size(symbol);
  });
}

void SizeFacts::keep_distinct(Instances& instances) {
  for (auto& [name, numbers] : instances) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  }
  std::erase_if(instances, [](const auto& entry) { return entry.second.size() < 2; });
}

bool SizeFacts::determines(const ir::Size& size, const Instances& instances, std::size_t most) const {
  std::set<ir::Symbol> found;
  map_names(size, [&](const ir::Symbol& symbol) {
    const auto named = instances.find(symbol.name());
    if (named != instances.end() && std::ranges::count(named->second, symbol.instance()) != 0) found.insert(symbol);
    return ir::Size(symbol);
  });
  const auto is_linear_in = [&](const ir::Symbol& varied) {
    std::vector<ir::Monomial> slope;
    for (ir::Monomial term : size.monomials()) {
      const auto power = erase(term.symbols, varied);
      bool is_hidden = false;
      map_names(ir::Size(std::vector{term}), [&](const ir::Symbol& symbol) {
        is_hidden |= symbol == varied;
        return ir::Size(symbol);
      });
      if (power > 1 || is_hidden) return false;
      if (power == 1) slope.push_back(std::move(term));
    }
    const ir::Size factor(std::move(slope));
    return factor.is_constant() || is_positive(factor) || is_positive(-factor);
  };
  return found.size() <= most && std::ranges::all_of(found, is_linear_in);
}

void SizeFacts::unite(const Instances& instances) {
  for (const auto& [name, numbers] : instances) {
    for (const std::uint32_t number : numbers) {
      if (number == numbers.front()) continue;
      UnionFind<std::uint32_t>& equal = names_.at(name).equal;
      learn(equal.find(number) != equal.find(numbers.front()));
      equal.unite(number, numbers.front());
    }
  }
}

bool SizeFacts::equate(const ir::Size& a, const ir::Size& b) {
  if (a == b || !has_instances_ || merge_instances(a) != merge_instances(b)) return a == b;
  Instances instances;
  collect(a - b, instances);
  // A size that a reader has just made up has no instances.
  std::erase_if(instances, [&](const auto& entry) { return !names_.contains(entry.first); });
  keep_distinct(instances);
  if (!determines(a - b, instances, 2)) return false;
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
  keep_distinct(equal);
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
  const auto is_mixed = [&](const ir::Size& size) { return !determines(size, equal, 1); };
  for (const ir::Type& type : operands) {
    if (operation.is("reshape") ? is_mixed(ir::product(type.shape)) : std::ranges::any_of(type.shape, is_mixed)) return;
  }
  unite(equal);
}

void SizeFacts::require_equal(const ir::Size& a, const ir::Size& b) {
  if (equate(a, b)) return;
  const ir::Size gap = a - b;
  std::vector<std::string> names;
  ir::collect_names(gap, names);
  if (names.empty() || !std::ranges::all_of(names, [&](const std::string& name) { return names_.contains(name); }))
    return;
  // The size that arises last can be given by the others. One of an input can only be a number.
  const std::string last = std::ranges::max(names, {}, [&](const std::string& name) { return names_.at(name).arose; });
  for (const ir::Monomial& term : gap.monomials()) {
    const ir::Symbol& symbol = term.symbols.front();
    Instance* instance = term.symbols.size() == 1 && symbol.name() == last ? own_instance(symbol) : nullptr;
    if (instance == nullptr || instance->value) continue;
    const std::optional<ir::Size> value = exact_quotient(ir::Size(std::vector{term}) - gap, term.coefficient);
    if (!value) return;
    std::vector<std::string> others;
    ir::collect_names(*value, others);
    const bool arises_here = names_.at(last).arose > 0 && !instance->outer;
    if (others.empty() ? value->constant_part() < 0 : !arises_here || std::ranges::count(others, last) > 0) return;
    instance->value = value;
    return learn(true);
  }
}

void SizeFacts::require_positive(const ir::Size& size, const ir::Ranges& ranges) {
  if (size.is_constant() || provably_at_most(1, size, ranges)) return;
  if (size.as_symbol() == nullptr && size.monomials().size() == 1 && size.constant_part() == 0) {
    for (const ir::Symbol& factor : size.monomials().front().symbols) {
      if (provably_nonnegative(ir::Size(factor), ranges)) require_positive(ir::Size(factor), ranges);
    }
    return;
  }
  Instances instances;
  collect(size, instances);
  const auto& [name, numbers] = *instances.begin();
  if (instances.size() > 1 || std::ranges::count(numbers, numbers.front()) != std::ssize(numbers)) return;
  Instance* instance = own_instance(ir::Symbol(name, numbers.front()));
  if (instance == nullptr) return;
  constexpr std::int64_t most_tried = 4096;
  std::int64_t low = instance->low;
  while (low < most_tried && ir::evaluate(size, {{name, low}}) < 1) ++low;
  learn(std::exchange(instance->low, low) != low);
}

bool SizeFacts::is_positive(const ir::Size& size) const {
  const auto has_low = [&](const ir::Symbol& symbol) {
    const auto found = names_.find(symbol.name());
    return symbol.kind() == ir::Symbol::Kind::named && found != names_.end() &&
           found->second.instances[symbol.instance()].low > 0;
  };
  return size.constant_part() >= 0 && !size.is_constant() &&
         std::ranges::all_of(size.monomials(), [&](const ir::Monomial& term) {
           return term.coefficient > 0 && std::ranges::all_of(term.symbols, has_low);
         });
}

ir::Ranges SizeFacts::narrowed(ir::Ranges promised) const {
  for (const auto& [text, name] : names_) {
    std::map<std::uint32_t, std::int64_t> lows;
    for (std::uint32_t number = 0; number < name.instances.size(); ++number) {
      // The instances of a name share one range, which a subgraph's cannot narrow.
      if (name.instances[number].outer) continue;
      std::int64_t& low = lows[name.equal.find(number)];
      low = std::max(low, name.instances[number].low);
    }
    const std::int64_t low = std::ranges::min(std::views::values(lows));
    const ir::Range range = promised.of(text);
    if (low > range.low && low <= range.high.value_or(low)) promised.declared[text] = {low, range.high};
  }
  return promised;
}

}  // namespace tautomer::onnx
