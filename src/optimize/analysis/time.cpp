#include "analysis/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/numerics.hpp"

namespace tautomer::optimize {
namespace {

/// By this share, the estimates for two kernels may be off in opposite directions.
constexpr double kernel_error = 0.03;
/// A loss is noticed if it passes this share, and one of these times. That of calls is known better than the others.
/// Half the time is enough where the loss is a third of the whole.
constexpr double noticed_share = 0.1;
constexpr double noticed_seconds = 4e-6;
constexpr double noticed_calling_seconds = 1.2e-6;

constexpr std::string_view calling = "node";

}  // namespace

void Time::add(std::string_view kernel, double seconds) {
  const auto found = std::ranges::find(seconds_, kernel, [](const auto& entry) { return entry.first; });
  (found == seconds_.end() ? seconds_.emplace_back(kernel, 0) : *found).second += seconds;
}

Time& Time::operator+=(const Time& other) {
  for (const auto& [kernel, seconds] : other.seconds_) add(kernel, seconds);
  return *this;
}

double Time::in(std::string_view kernel) const {
  const auto found = std::ranges::find(seconds_, kernel, [](const auto& entry) { return entry.first; });
  return found == seconds_.end() ? 0 : found->second;
}

double Time::total() const {
  double total = 0;
  for (const auto& entry : seconds_) total += entry.second;
  return total;
}

bool Time::is_surely_below(const Time& other) const {
  Time saved = other;
  for (const auto& [kernel, seconds] : seconds_) saved.add(kernel, -seconds);
  double doubt = 1e-12 * total();  // Sums in two orders round differently.
  for (const auto& entry : saved.seconds_) doubt += kernel_error * std::abs(entry.second);
  // The call that is timed is of the simplest kernel. One more may take twice that.
  return saved.total() > doubt - std::min(saved.in(calling), 0.0);
}

bool Time::is_clearly_above(const Time& other) const {
  return is_noticed(total(), other.total()) ||
         total() - other.total() > std::max(other.total() / 3, noticed_seconds / 2) ||
         (total() > (1 + noticed_share) * other.total() && in(calling)-other.in(calling) > noticed_calling_seconds);
}

bool is_noticed(double longer, double shorter) {
  return longer - shorter > std::max(noticed_share * shorter, noticed_seconds);
}

target::SizedValue sized(const ir::Type& type, const SizePoint& point, bool is_known, std::optional<double> scalar) {
  target::SizedValue value{type.is_modelled() ? type.element : ir::ElementType::f32, {}, is_known, scalar};
  value.shape.reserve(type.shape.size());
  for (const ir::Size& size : type.shape) value.shape.push_back(std::min(point(size), 0x1p40));
  return value;
}

Time time_of(const target::Profile& profile, target::SizedNode node, const Written& written, const SizePoint& point) {
  static const ir::Operation expand("broadcast_to", {{"shape", ir::Shape()}});
  Time time;
  for (std::size_t i = 0; i < written.expanded.size(); ++i) {
    if (!written.expanded[i]) continue;
    target::SizedValue wide = sized({node.result.element, *written.expanded[i]}, point);
    // The shape of an `Expand` has to be computed.
    time += time_of(profile, {expand, {std::exchange(node.operands[i], wide)}, wide}, {2}, point);
  }
  const target::KernelWork work = target::kernel_work(node);
  if (work.kernel.empty()) return time;
  time.add(work.kernel, profile.seconds(work));
  time.add(calling, static_cast<double>(written.calls) * profile.seconds_per_node());
  return time;
}

bool is_inner_slice(const ir::Node& node) {
  return node.is_link && (node.operation.is("slice") || node.operation.is("strided_slice"));
}

Timer::Timer(const target::Target& target, const GraphInfo& info, std::span<const NodeId> live,
             std::vector<ValueId> stand_in, Scalars scalars)
    : target_(target),
      info_(info),
      scalars_(std::move(scalars)),
      stand_in_(std::move(stand_in)),
      users_(stand_in_.size()) {
  for (const NodeId id : live) {
    if (is_fence(info.graph()[id].operation)) continue;
    for (const ValueId operand : info.graph()[id].operands) users_[read_for(operand).index()].push_back(id);
  }
}

ValueId Timer::read_for(ValueId value) const {
  if (!stand_in_.empty()) value = stand_in_[value.index()];
  const ir::Node* node = info_.rewritable(value);
  return node != nullptr && is_fence(node->operation) ? read_for(node->operands.front()) : value;
}

std::span<const NodeId> Timer::users(ValueId value) const {
  return users_.empty() ? info_.users(value) : std::span(users_[value.index()]);
}

bool Timer::feeds_only_products(NodeId id, int depth) const {
  const std::span<const NodeId> all = users(info_.graph()[id].results.front());
  return !all.empty() && std::ranges::all_of(all, [&](NodeId user) {
    const ir::Operation& operation = info_.graph()[user].operation;
    const bool may_be_taken_in = operation.is("mul") || operation.is("div");
    return operation.is("matmul") || (may_be_taken_in && depth > 0 && feeds_only_products(user, depth - 1));
  });
}

bool Timer::is_beside_product(NodeId id) const {
  const ir::Operation& operation = info_.graph()[id].operation;
  if (operation.is("transpose")) return feeds_only_products(id, 1);
  if (!operation.is("mul") && !operation.is("div")) return false;
  return feeds_only_products(id, 0) || std::ranges::any_of(info_.graph()[id].operands, [&](ValueId operand) {
           const ir::Node* before = info_.rewritable(read_for(operand));
           return before != nullptr && before->operation.is("matmul") && users(read_for(operand)).size() == 1;
         });
}

const ir::Operation* Timer::unshared_transpose(ValueId value) const {
  const ir::Node* node = info_.rewritable(value);
  return node != nullptr && node->operation.is("transpose") && users(value).size() == 1 ? &node->operation : nullptr;
}

ir::Axes Timer::transposed_by(ValueId value) const {
  ir::Axes order;
  for (; unshared_transpose(value) != nullptr; value = read_for(info_.rewritable(value)->operands.front())) {
    const ir::Axes earlier = unshared_transpose(value)->axes("perm");
    for (std::size_t& axis : order) axis = earlier[axis];
    if (order.empty()) order = earlier;
  }
  return order;
}

bool Timer::is_merged_with_next(NodeId id) const {
  const ValueId value = info_.graph()[id].results.front();
  const auto shows = [&](const ir::Output& output) { return read_for(output.value) == value; };
  return unshared_transpose(value) != nullptr && info_.graph()[users(value).front()].operation.is("transpose") &&
         std::ranges::none_of(info_.graph().outputs(), shows);
}

bool Timer::is_in_chain(NodeId id) const {
  return is_merged_with_next(id) || unshared_transpose(read_for(info_.graph()[id].operands.front())) != nullptr;
}

ValueId Timer::pushed_to(NodeId id) const {
  const ValueId first = info_.graph()[id].results.front();
  const ir::Operation* own = unshared_transpose(first);
  if (own == nullptr) return {};
  const ir::Node& user = info_.graph()[users(first).front()];
  const auto is_user = [&](std::string_view name) { return user.operation.is(name); };
  if (std::ranges::none_of(std::array{"add", "sub", "mul", "div"}, is_user)) return {};
  const ValueId second = read_for(user.operands[1]);
  const ir::Operation* other = unshared_transpose(second);
  return other != nullptr && second != first && *other == *own ? user.results.front() : ValueId();
}

target::SizedNode Timer::sized_node(NodeId id, const SizePoint& point) const {
  const ir::Graph& graph = info_.graph();
  const ir::Node& node = graph[id];
  target::SizedNode result{node.operation};
  for (const ValueId operand : node.operands) {
    const std::optional<ir::Tensor>& data = graph[operand].data;
    const std::optional<double> scalar = data && data->element_count() == 1 ? std::optional(data->real_at(0))
                                         : scalars_                         ? scalars_(operand)
                                                                            : std::nullopt;
    result.operands.push_back(sized(graph[operand].type, point, !info_.is_run_time(operand), scalar));
  }
  if (!node.results.empty()) result.result = sized(graph[node.results.front()].type, point);
  if (node.operation.is_opaque()) {
    result.flops = node.facts ? point(node.facts->flops) : 0;
  } else {
    result.flops = point(info_.inferred(id) != nullptr ? info_.inferred(id)->flops : graph.application(id).flops());
    result.is_beside_product = is_beside_product(id);
    if (const ValueId later = pushed_to(id); later.valid()) result.pushed_to = sized(graph[later].type, point).shape;
    if (!node.operands.empty()) result.transposed_by = transposed_by(read_for(node.operands.front()));
    result.is_merged_with_next = is_merged_with_next(id);
  }
  return result;
}

std::vector<Time> Timer::times(std::span<const NodeId> nodes, std::span<const SizePoint> points, bool are_new) const {
  std::vector<Time> times(points.size());
  for (const NodeId id : nodes) {
    const ir::Node& node = info_.graph()[id];
    if (!info_.is_run_time(id) || is_fence(node.operation)) continue;
    if (is_inner_slice(node) && !are_new) continue;
    const std::vector<ir::Type> types = info_.graph().types(node.operands);
    const Written written{node.charged ? 1 + target_.size_nodes({node.operation, types}) : 0,
                          are_new ? target_.expanded_operands({node.operation, types}) : target::Expansions()};
    for (std::size_t i = 0; i < points.size(); ++i)
      times[i] += time_of(*target_.profile(), sized_node(id, points[i]), written, points[i]);
  }
  return times;
}

}  // namespace tautomer::optimize
