#include "sample_test.hpp"

#include <algorithm>
#include <cmath>

#include "identities.hpp"
#include "kernel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

bool nearly_equal(const Sample& a, const Sample& b) {
  constexpr double tolerance = 1e-7;
  return std::ranges::equal(a.value, b.value, [](double x, double y) {
    return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) <= tolerance * (1 + std::abs(x))
                                                : std::isfinite(x) == std::isfinite(y);
  });
}

class SampleTest {
 public:
  SampleTest(const Identity& identity, std::size_t star_rank)
      : identity_(identity),
        instance_(instance_at(identity, star_rank)),
        graph_(instance_.graph),
        names_(ir::input_size_names(graph_)) {
    for (std::size_t node = 0; node < graph_.node_count(); ++node)
      applications_.push_back(graph_.application(ir::NodeId(node)));
  }

  bool shapes_agree() const {
    return graph_.types(instance_.outputs(instance_.lhs())) == graph_.types(instance_.outputs(instance_.rhs()));
  }

  bool values_agree(std::size_t trial) const {
    constexpr std::uint64_t seed = 0xc0ffee;
    const ir::SizeValues sizes = sizes_for(trial);
    std::vector<Kernel> kernels;
    Precision precision = Precision::exact;
    for (const ir::Application& application : applications_) {
      std::optional<Kernel> kernel =
          application.operation == ir::several_outputs() ? Kernel() : Kernel::compile(application.definition, sizes);
      if (!kernel) return false;
      precision = std::max(precision, kernels.emplace_back(std::move(*kernel)).precision());
    }
    std::vector<Samples> values(graph_.value_count());
    Samples scratch;
    for (std::size_t index = 0; index < values.size(); ++index) {
      const ir::Value& value = graph_[ir::ValueId(index)];
      if (const auto real = instance_.reals.find(ir::ValueId(index)); real != instance_.reals.end() || value.data) {
        values[index] = {constant_sample(value.data ? value.data->real_at(0) : real->second)};
      } else if (value.kind == ir::ValueKind::result) {
        Kernel::Operands operands{};
        std::ranges::transform(graph_[value.producer].operands, operands.begin(),
                               [&](ir::ValueId id) { return values[id.index()].data(); });
        kernels[value.producer.index()].run(operands, scratch, values[index]);
      } else if (identity_.shapes[index].is_tensor()) {
        const std::size_t count = ir::element_count(ir::evaluate(value.type.shape, sizes));
        if (count > max_elements) return false;
        values[index] = random_samples(count, mix(mix(seed, trial), index), precision, value.type.element,
                                       rewrite::given_signs(identity_.given, value.name));
      }
    }
    return std::ranges::equal(
        instance_.outputs(instance_.lhs()), instance_.outputs(instance_.rhs()), [&](ir::ValueId a, ir::ValueId b) {
          return precision == Precision::exact
                     ? std::ranges::equal(values[a.index()], values[b.index()], {}, &Sample::residue, &Sample::residue)
                     : std::ranges::equal(values[a.index()], values[b.index()], nearly_equal);
        });
  }

 private:
  /// Whether every window fits, and every tensor is small.
  bool suits(const ir::SizeValues& sizes) const {
    return std::ranges::all_of(applications_, [&](const ir::Application& application) {
      return std::ranges::all_of(application.definition.steps(), [&](const ir::Step& step) {
        double count = 1;
        for (const ir::Size& size : step.type.shape)
          count *= static_cast<double>(std::max<std::int64_t>(ir::evaluate(size, sizes), 0));
        return count <= max_elements && (count > 0 || !step.is_one_of<ir::primitive::Windows>());
      });
    });
  }

  /// The trial's own sizes, or else those of a later one, which are smaller.
  ir::SizeValues sizes_for(std::size_t trial) const {
    constexpr std::size_t most_attempts = 32;
    constexpr std::size_t stride = 101;
    ir::SizeValues sizes = trial_sizes(names_, trial);
    for (std::size_t attempt = 1; attempt < most_attempts && !suits(sizes); ++attempt)
      sizes = trial_sizes(names_, trial + (attempt * stride));
    return sizes;
  }

  const Identity& identity_;
  rewrite::Instance instance_;
  const ir::Graph& graph_;
  std::vector<std::string> names_;
  std::vector<ir::Application> applications_;
};

}  // namespace

bool holds_on_samples(const Identity& identity, std::size_t trials, std::size_t star_rank) try {
  const SampleTest test(identity, star_rank);
  bool holds = test.shapes_agree();
  for (std::size_t trial = 0; holds && trial < trials; ++trial) holds = test.values_agree(trial);
  return holds;
} catch (const Error&) {
  return false;
}

}  // namespace tautomer::synth
