#include "samples.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tautomer::prove {
namespace {

namespace primitive = ir::primitive;

constexpr std::int64_t max_sampled_size = std::int64_t{1} << 20U;

/// The numbers that the claim mentions, in values, shapes and conditions.
std::vector<double> constants_of(const Claim& claim) {
  std::vector<double> constants;
  const auto add_size = [&](const ir::Size& size) {
    constants.push_back(static_cast<double>(size.constant_part()));
    for (const ir::Monomial& term : size.monomials()) constants.push_back(static_cast<double>(term.coefficient));
  };
  for (const Program* program : {&claim.lhs, &claim.rhs}) {
    for (const ir::Step& step : *program) {
      std::ranges::for_each(step.type.shape, add_size);
      if (const auto* number = std::get_if<primitive::Number>(&step.primitive)) constants.push_back(number->value);
      if (const auto* sizes = std::get_if<primitive::Sizes>(&step.primitive)) {
        std::ranges::for_each(sizes->values, add_size);
      }
    }
  }
  for (const ir::Comparison& comparison : claim.when) add_size(comparison.left - comparison.right);
  for (const Assumption& assumption : claim.given) {
    if (const double* bound = std::get_if<double>(&assumption.bound)) constants.push_back(*bound);
  }
  for (double& constant : constants) constant = std::isfinite(constant) ? std::abs(constant) : 0;
  std::ranges::sort(constants);
  constants.erase(std::unique(constants.begin(), constants.end()), constants.end());
  return constants;
}

/// Lengths at which a claim that holds at small sizes may stop holding.
std::vector<std::int64_t> long_sizes(const Claim& claim) {
  std::vector<std::int64_t> sizes{4, 5, 8, 17};
  for (const double constant : constants_of(claim)) {
    const double whole = constant > 0 && constant < 1 ? 1 / constant : constant;
    if (whole < 3 || whole > max_sampled_size || sizes.size() > 24) continue;
    for (const int offset : {-1, 0, 1}) sizes.push_back(std::llround(whole) + offset);
  }
  return sizes;
}

/// Changes single sizes until the claim admits them, if it can.
bool repair(const Claim& claim, ir::SizeValues& sizes, std::span<const std::int64_t> long_ones) {
  const auto unmet = [&] {
    return std::ranges::count_if(claim.when, [&](const ir::Comparison& one) { return !ir::holds({one}, sizes); });
  };
  std::vector<std::int64_t> candidates(32);
  std::iota(candidates.begin(), candidates.end(), 1);
  candidates.insert(candidates.end(), long_ones.begin(), long_ones.end());
  for (auto& [name, size] : sizes) {
    if (admits(claim, sizes)) return true;
    std::pair best(unmet(), size);
    for (const std::int64_t candidate : candidates) {
      size = candidate;
      if (admits(claim, sizes)) return true;
      if (unmet() < best.first) best = {unmet(), candidate};
    }
    size = best.second;
  }
  return admits(claim, sizes);
}

double element_count(const ir::Shape& shape, const ir::SizeValues& sizes) {
  double count = 1;
  for (const ir::Size& size : shape) count *= static_cast<double>(ir::evaluate(size, sizes));
  return count;
}

std::vector<double> sample_tensor(std::size_t count, int style, std::span<const double> constants, Random& random) {
  const auto whole = [&](std::int64_t low, std::int64_t high) {
    return static_cast<double>(random.between(low, high));
  };
  const auto sign = [&] { return whole(0, 1) * 2 - 1; };
  const double own_sign = sign();
  const double own_scale = std::ldexp(1.0, static_cast<int>(random.between(-6, 6)));
  const double own_centre = whole(-1, 1) * 64;
  const std::size_t outlier = random.below(std::max<std::size_t>(count, 1));
  const auto draw = [&](std::size_t i) {
    switch (style) {
      case 0: return whole(1, 9);
      case 1: return whole(1, 9) * sign();
      case 2: return whole(-9, -1);
      case 3: return whole(1, 7) / 8;
      case 4: return whole(-1, 1);
      case 5: return whole(1, 9) * own_sign;
      case 6: return whole(-15, 15) / 16;
      case 7: return whole(1, 9) * (i == outlier ? -16 : 1) * own_sign;
      case 8: return whole(1, 9999) * sign() * 256;
      case 9: return std::round(constants[random.below(constants.size())] * sign() * 256 + whole(-1, 1) * 128) / 256;
      case 10: return whole(-999, 999) / 100;
      default: return (whole(-63, 63) + own_centre) * own_scale / 4;
    }
  };
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = draw(i) + 0.0;
  return values;
}

double bound_at(const Assumption& assumption, const Inputs& inputs, std::size_t element) {
  const auto* other = std::get_if<std::size_t>(&assumption.bound);
  return other != nullptr ? inputs[*other][element % inputs[*other].size()] : std::get<double>(assumption.bound);
}

bool holds_at(const Assumption& assumption, const Inputs& inputs, std::size_t element) {
  const double value = inputs[assumption.variable][element];
  const double bound = bound_at(assumption, inputs, element);
  return ir::Signs{value >= bound, value <= bound, value != bound}.implies(assumption.signs);
}

/// Puts each element that is on the wrong side of a bound on the right side, and nearer to it in each round.
void meet_assumptions(Inputs& inputs, std::span<const Assumption> given, Random& random) {
  constexpr int most_rounds = 24;
  for (int round = 0; round < most_rounds && !satisfy(inputs, given); ++round) {
    for (const Assumption& assumption : given) {
      for (std::size_t i = 0; i < inputs[assumption.variable].size(); ++i) {
        if (holds_at(assumption, inputs, i)) continue;
        const double gap = std::ldexp(static_cast<double>(random.between(assumption.signs.nonzero ? 1 : 0, 7)), -round);
        inputs[assumption.variable][i] = bound_at(assumption, inputs, i) + (assumption.signs.nonpositive ? -gap : gap);
      }
    }
  }
}

}  // namespace

bool admits(const Claim& claim, const ir::SizeValues& sizes) {
  const auto fits = [&](const ir::Step& variable) {
    return std::ranges::all_of(variable.type.shape, [&](const ir::Size& size) { return evaluate(size, sizes) >= 0; });
  };
  return ir::holds(claim.when, sizes) && std::ranges::all_of(claim.variables(), fits);
}

std::vector<ir::SizeValues> size_grid(const Claim& claim, std::int64_t most) {
  std::vector<ir::SizeValues> grid(1);
  for (const std::string& name : size_names(claim)) {
    std::vector<ir::SizeValues> finer;
    for (std::int64_t size = 1; size <= most; ++size) {
      for (const ir::SizeValues& point : grid) finer.emplace_back(point)[name] = size;
    }
    grid = std::move(finer);
  }
  std::erase_if(grid, [&](const ir::SizeValues& sizes) { return !admits(claim, sizes); });
  std::ranges::sort(grid, {}, [](const ir::SizeValues& sizes) {
    std::int64_t total = 0;
    for (const auto& [name, size] : sizes) total += size;
    return std::pair<std::int64_t, const ir::SizeValues&>(total, sizes);
  });
  return grid;
}

std::int64_t grid_within(const Claim& claim, std::size_t limit) {
  std::int64_t most = 3;
  while (most > 1 && std::pow(most, size_names(claim).size()) > static_cast<double>(limit)) --most;
  return most;
}

std::vector<ir::SizeValues> size_samples(const Claim& claim) {
  const std::vector<std::string> names = size_names(claim);
  const std::vector<std::int64_t> long_ones = long_sizes(claim);
  std::vector<ir::SizeValues> samples = size_grid(claim, grid_within(claim, 32));
  Random random(names.size());
  const auto add = [&](const auto& size_of) {
    ir::SizeValues sizes;
    for (std::size_t i = 0; i < names.size(); ++i) sizes[names[i]] = size_of(static_cast<std::int64_t>(i));
    if (repair(claim, sizes, long_ones) && std::ranges::count(samples, sizes) == 0) samples.push_back(std::move(sizes));
  };
  const std::int64_t count = std::ssize(names);
  for (int i = 0; i < 16; ++i) add([&](std::int64_t) { return random.between(1, 3); });
  for (std::int64_t turn = 0; turn < count; ++turn) add([&](std::int64_t i) { return 2 + (i + turn) % count; });
  for (const std::int64_t length : long_ones) {
    for (std::int64_t one = 0; one < std::min<std::int64_t>(count, 8); ++one) {
      add([&](std::int64_t i) { return i == one ? length : random.between(1, 2); });
    }
  }
  return samples;
}

double evaluation_work(const Claim& claim, const ir::SizeValues& sizes) {
  double work = 0;
  for (const Program* program : {&claim.lhs, &claim.rhs}) {
    for (const ir::Step& step : *program) {
      const auto* contract = std::get_if<primitive::Contract>(&step.primitive);
      work +=
          8 + element_count(step.type.shape, sizes) + (contract != nullptr ? element_count(contract->sizes, sizes) : 0);
    }
  }
  return work;
}

Inputs sample_inputs(const Claim& claim, const ir::SizeValues& sizes, int style, Random& random, double most_elements) {
  std::vector<double> constants = style == 9 ? constants_of(claim) : std::vector<double>();
  std::erase_if(constants, [](double constant) { return constant > 1e300; });
  constants.push_back(0);
  Inputs inputs;
  for (const ir::Step& variable : claim.variables()) {
    const auto count = static_cast<std::size_t>(std::min(element_count(variable.type.shape, sizes), most_elements));
    inputs.push_back(sample_tensor(count, style, constants, random));
    if (is_float(variable.type.element)) continue;
    // The first and the last are indices of any axis.
    const std::int64_t reach = style % 2;
    const bool is_index = is_integer(variable.type.element);
    for (double& value : inputs.back())
      value = static_cast<double>(is_index ? random.between(-1 - reach, reach) : random.between(0, 1));
  }
  meet_assumptions(inputs, claim.given, random);
  return inputs;
}

bool satisfy(const Inputs& inputs, std::span<const Assumption> given) {
  for (const Assumption& assumption : given) {
    for (std::size_t i = 0; i < inputs[assumption.variable].size(); ++i) {
      if (!holds_at(assumption, inputs, i)) return false;
    }
  }
  return true;
}

bool can_be_met(const Claim& claim) {
  const std::vector<ir::SizeValues> samples = size_samples(claim);
  if (samples.empty() || claim.given.empty()) return !samples.empty();
  Random random(0);
  for (int style = 0; style < input_styles; ++style) {
    // An assumption is about each element alone.
    if (satisfy(sample_inputs(claim, samples.front(), style, random, 1), claim.given)) return true;
  }
  return false;
}

}  // namespace tautomer::prove
