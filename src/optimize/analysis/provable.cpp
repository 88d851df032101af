#include "provable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::optimize {
namespace {

class SizeNamer {
 public:
  ir::Size by_symbols(const ir::Size& size) {
    return map_symbols(size, [&](const ir::Symbol& symbol) {
      return symbol.kind() == ir::Symbol::Kind::floor_div
                 ? floor_div(by_symbols(symbol.left()), by_symbols(symbol.right()))
                 : name_of(ir::Size(symbol));
    });
  }

  ir::Size by_factors(ir::Size size) {
    if (size.is_constant()) return size;
    std::int64_t content = size.constant_part();
    for (const ir::Monomial& monomial : size.monomials()) content = std::gcd(content, monomial.coefficient);
    ir::Size result = content;
    size = *exact_quotient(size, content);
    for (const ir::Symbol& symbol : std::vector(size.monomials().front().symbols)) {
      if (const std::optional<ir::Size> rest = exact_quotient(size, ir::Size(symbol))) {
        result *= name_of(ir::Size(symbol));
        size = *rest;
      }
    }
    return result * (size.is_constant() ? size : name_of(size));
  }

 private:
  const ir::Size& name_of(const ir::Size& factor) {
    return names_.try_emplace(factor, ir::Size::named(fmt::format("n{}", names_.size()))).first->second;
  }

  std::map<ir::Size, ir::Size, ir::SizeOrder> names_;
};

}  // namespace

bool is_provable(rewrite::Identity identity, SizeNaming naming) try {
  SizeNamer namer;
  const auto named = [&](const ir::Size& size) {
    return naming == SizeNaming::factors ? namer.by_factors(size) : namer.by_symbols(size);
  };
  for (ir::Declaration& variable : identity.shapes)
    std::ranges::transform(variable.shape, variable.shape.begin(), named);
  rewrite::for_each_operation(identity, [&](ir::Operation& operation) { operation = map_sizes(operation, named); });
  return prove::holds_for_all_sizes(identity);
} catch (const Error&) {
  return false;
}

}  // namespace tautomer::optimize
