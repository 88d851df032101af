#include "search/probes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tautomer/eval/error_bound.hpp"

namespace tautomer::optimize {
namespace {

/// What models fill masked places with, guard against 0 with, and measure from.
constexpr double fill_value = -1e9;
constexpr double guard_value = 1e-8;
constexpr double common_offset = 1e4;

constexpr std::size_t mask_probes = 6;
constexpr std::size_t most_probed_constants = 3;
constexpr std::size_t most_rescaled_inputs = 3;

double draw_integer(const Draw& draw, ir::ElementType element, Random& random) {
  // A 0 is an index of any axis.
  if (draw.kind == Draw::Kind::positive || draw.kind == Draw::Kind::constant) return 0;
  const bool is_wide =
      draw.kind == Draw::Kind::mixed && draw.number == 1 && is_integer(element) && !is_unsigned(element);
  return static_cast<double>(is_wide ? random.between(-9, 9) : random.between(0, 1));
}

}  // namespace

Prober::Prober(const Trial& trial, std::span<const double> range_ends) : graph_(trial.graph), special_{0, 1, -1} {
  special_.insert(special_.end(), range_ends.begin(), range_ends.end());
  // A huge number that a `where` puts in place of values meets none of them.
  std::vector<bool> is_met(graph_.value_count());
  for (std::size_t index = 0; index < graph_.node_count(); ++index) {
    const ir::Node& node = graph_[NodeId(index)];
    for (const ValueId operand : node.operands)
      is_met[operand.index()] = is_met[operand.index()] || !node.operation.is("where");
  }
  for (std::size_t index = 0; index < graph_.value_count(); ++index) {
    const std::optional<ir::Tensor>& data = graph_[ValueId(index)].data;
    if (!data || data->element_count() != 1 || !is_float(data->element()) || !data->is_finite()) continue;
    if (!is_met[index] && std::abs(data->real_at(0)) > -fill_value) continue;
    special_.insert(special_.end(), {data->real_at(0), -data->real_at(0)});
  }
}

Probe Prober::uniform(std::string_view name, Draw draw) const {
  return {name, std::vector(graph_.inputs().size(), draw)};
}

Probe Prober::masks(std::uint64_t seed) const {
  constexpr std::array<Draw, 6> choices{{{Draw::Kind::binary},
                                         {Draw::Kind::mixed},
                                         {Draw::Kind::constant, fill_value},
                                         {Draw::Kind::binary},
                                         {Draw::Kind::mixed, guard_value},
                                         {Draw::Kind::constant, -fill_value}}};
  Random random(seed);
  Probe probe{"masks and fill values"};
  for (std::size_t i = 0; i < graph_.inputs().size(); ++i) {
    // The first input takes each choice in turn.
    probe.draws.push_back(choices[i == 0 ? seed % choices.size() : random.below(choices.size())]);
  }
  return probe;
}

void Prober::add_probes_near_constants(std::vector<Probe>& probes) const {
  std::size_t probed = 0;
  for (std::size_t index = 0; index < graph_.value_count() && probed < most_probed_constants; ++index) {
    const std::optional<ir::Tensor>& data = graph_[ValueId(index)].data;
    if (!data || !is_float(data->element()) || data->element_count() < 2) continue;
    Probe probe = uniform("values near a constant", {});
    bool meets_input = false;
    for (std::size_t i = 0; i < probe.draws.size(); ++i) {
      const ir::Shape& shape = graph_[graph_.inputs()[i]].type.shape;
      if (ir::broadcast(shape, data->type().shape) != shape) continue;
      probe.draws[i] = {Draw::Kind::near, 1, &*data};
      meets_input = true;
    }
    if (!meets_input) continue;
    probes.push_back(probe);
    for (Draw& draw : probe.draws) draw.number = draw.centre != nullptr ? -1 : 1;
    probes.push_back(std::move(probe));
    ++probed;
  }
}

/// One input is huge and another undoes that. Any order of a product survives it, unless it squares one of them.
void Prober::add_opposite_scales(std::vector<Probe>& probes) const {
  const auto rescales = [&](const ir::Node& node) {
    const auto is_constant = [&](ValueId operand) { return graph_[operand].data.has_value(); };
    return (node.operation.is("mul") || node.operation.is("div")) && std::ranges::none_of(node.operands, is_constant);
  };
  bool has_scale = false;
  for (std::size_t index = 0; index < graph_.node_count(); ++index) has_scale |= rescales(graph_[NodeId(index)]);
  const std::size_t count = has_scale ? std::min(graph_.inputs().size(), most_rescaled_inputs) : 0;
  for (std::size_t huge = 0; huge < count; ++huge) {
    const double scale = graph_[graph_.inputs()[huge]].type.element == ir::ElementType::f64 ? 1e200 : 1e24;
    for (std::size_t tiny = 0; tiny < count; ++tiny) {
      if (tiny == huge) continue;
      Probe& probe = probes.emplace_back(uniform("values of opposite magnitudes", {}));
      probe.draws[huge].number = scale;
      probe.draws[tiny].number = 1 / scale;
    }
  }
}

std::vector<Probe> Prober::hard_probes() const {
  std::vector probes{uniform("0, 1 and the constants", {Draw::Kind::special}),
                     uniform("values with a large offset", {Draw::Kind::offset, common_offset})};
  add_probes_near_constants(probes);
  for (std::uint64_t seed = 0; seed < mask_probes; ++seed) probes.push_back(masks(seed));
  add_opposite_scales(probes);
  probes.push_back(uniform("random values", {}));
  return probes;
}

double Prober::real(const Draw& draw, double centre, double inner, ir::ElementType element, Random& random) const {
  const double mixed = (4 * random.unit()) - 2;
  const auto at_or_near = [&](double value) {
    const std::uint64_t choice = random.below(4);
    if (choice < 2) return value;
    return value * (1 + (choice == 2 ? 4 * eval::unit_roundoff(element) * mixed : 1e-4 * mixed));
  };
  switch (draw.kind) {
    case Draw::Kind::mixed: return mixed * draw.number;
    case Draw::Kind::contracting: return mixed / std::sqrt(inner);
    case Draw::Kind::positive: return (1 + (mixed / 4)) / inner;
    case Draw::Kind::offset: return draw.number + mixed;
    case Draw::Kind::binary: return mixed < 0 ? 0 : 1;
    case Draw::Kind::special: return random.below(4) == 0 ? mixed : at_or_near(special_[random.below(special_.size())]);
    case Draw::Kind::near: return at_or_near(centre * draw.number);
    case Draw::Kind::constant: break;
  }
  return draw.number;
}

std::vector<ir::Tensor> Prober::inputs(const Probe& probe, const ir::SizeValues& sizes) const {
  Random random(static_cast<std::uint64_t>(probe.draws.empty() ? Draw::Kind::mixed : probe.draws.front().kind));
  std::vector<ir::Tensor> tensors;
  for (const Draw& draw : probe.draws) {
    const ir::Type& type = graph_[graph_.inputs()[tensors.size()]].type;
    const ir::Extents extents = ir::evaluate(type.shape, sizes);
    std::optional<ir::Tensor> centres;
    if (draw.centre != nullptr) {
      centres = eval::evaluate(ir::Operation("broadcast_to", {{"shape", ir::to_shape(extents)}}), {draw.centre, 1});
    }
    const double inner = extents.size() < 2 ? 1 : static_cast<double>(std::max<std::int64_t>(extents.back(), 1));
    std::vector<double> values(ir::element_count(extents));
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = is_float(type.element) ? real(draw, centres ? centres->real_at(i) : 0, inner, type.element, random)
                                         : draw_integer(draw, type.element, random);
    }
    tensors.push_back(ir::Tensor::of_reals(type.element, extents, values));
  }
  return tensors;
}

}  // namespace tautomer::optimize
