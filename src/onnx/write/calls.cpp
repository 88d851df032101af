// Every call of a local function is imported inline. This writes it as a call again if none of its nodes has changed,
// or if they have changed alike in all calls and without reaching outside, so that the function can take the change.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "file/functions.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

constexpr std::size_t no_call = -1;
constexpr std::size_t several_calls = -2;

class CallRestorer {
 public:
  CallRestorer(Draft& draft, const Origin& origin)
      : draft_(draft), origin_(origin), functions_(*origin.document->shell), members_(origin.calls.size()) {
    for (const DraftConstant& constant : draft.constants) constants_.emplace(constant.wire, &constant);
    assign_nodes();
  }

  void run() {
    std::vector<bool> is_restored(members_.size());
    std::map<const pb::FunctionProto*, std::vector<std::size_t>> calls_of;
    for (std::size_t call = 0; call < members_.size(); ++call) {
      is_restored[call] = is_closed(call) && is_unchanged(call);
      calls_of[origin_.calls[call].function].push_back(call);
    }
    const std::set<const pb::FunctionProto*> needed = needed_as_they_are(is_restored);
    std::vector<DraftFunction> changed;
    for (const pb::FunctionProto& function : origin_.document->shell->functions()) {
      const std::vector<std::size_t>& calls = calls_of[&function];
      if (calls.empty() || needed.contains(&function) || !have_one_body(calls)) continue;
      changed.push_back(body_of(calls.front()));
      for (const std::size_t call : calls) is_restored[call] = true;
    }
    std::vector<DraftNode> inlined = draft_.nodes;
    replace_by_calls(is_restored);
    // An input of a call may have come to share work with its body.
    if (order_nodes(draft_)) {
      draft_.functions = std::move(changed);
    } else {
      draft_.nodes = std::move(inlined);
    }
  }

 private:
  static bool has(const std::vector<WireId>& wires, WireId wire) { return std::ranges::count(wires, wire) > 0; }

  /// A copy belongs to the call that it came of, and a new node to the one whose output it makes or that alone reads
  /// it.
  void assign_nodes() {
    std::map<WireId, std::size_t> output_of;
    for (std::size_t call = 0; call < members_.size(); ++call) {
      for (const WireId output : draft_.calls[call].outputs) {
        if (!has(draft_.calls[call].inputs, output)) output_of.try_emplace(output, call);
      }
    }
    for (const Port& output : draft_.outputs) reader_[output.wire] = no_call;
    call_of_.assign(draft_.nodes.size(), no_call);
    for (std::size_t at = draft_.nodes.size(); at-- > 0;) {
      const DraftNode& node = draft_.nodes[at];
      std::size_t& call = call_of_[at];
      if (is_constant_node(node, origin_)) continue;
      if (node.source.valid()) {
        const auto found = std::ranges::upper_bound(origin_.calls, node.source, {}, &Call::source);
        if (found != origin_.calls.end() && found->first <= node.source)
          call = static_cast<std::size_t>(found - origin_.calls.begin());
      } else if (const auto output = output_of.find(node.outputs.front()); output != output_of.end()) {
        call = output->second;
      } else if (const std::size_t reader = reader_of(node.outputs.front()); reader < members_.size()) {
        call = has(draft_.calls[reader].inputs, node.outputs.front()) ? no_call : reader;
      }
      if (call != no_call) members_[call].push_back(at);
      for (const auto* wires : {&node.inputs, &node.captures}) {
        for (const WireId input : *wires) {
          if (const auto entry = reader_.try_emplace(input, call).first; entry->second != call)
            entry->second = several_calls;
        }
      }
    }
    for (std::vector<std::size_t>& members : members_) std::ranges::reverse(members);
  }

  std::size_t reader_of(WireId wire) const {
    const auto found = reader_.find(wire);
    return found == reader_.end() ? no_call : found->second;
  }

  /// Whether the draft has all that the call reads, and its nodes make its outputs and nothing else that others read.
  bool is_closed(std::size_t call) const {
    const Source& source = origin_.sources[origin_.calls[call].source.index()];
    const DraftCall& ports = draft_.calls[call];
    for (std::size_t i = 0; i < ports.inputs.size(); ++i) {
      if (source.inputs[i].valid() && !ports.inputs[i].valid()) return false;
    }
    std::set<WireId> made;
    for (const std::size_t member : members_[call]) {
      for (const WireId output : draft_.nodes[member].outputs) {
        if (!output.valid()) continue;
        made.insert(output);
        if (reader_.contains(output) && reader_of(output) != call && !has(ports.outputs, output)) return false;
      }
    }
    for (std::size_t i = 0; i < ports.outputs.size(); ++i) {
      if (source.outputs[i].valid() && made.erase(ports.outputs[i]) == 0) return false;
    }
    return true;
  }

  bool is_unchanged(std::size_t call) const {
    return members_[call].size() == origin_.calls[call].node_count &&
           std::ranges::all_of(members_[call], [&](std::size_t member) { return draft_.nodes[member].source.valid(); });
  }

  std::set<const pb::FunctionProto*> needed_as_they_are(const std::vector<bool>& is_restored) const {
    std::vector<const pb::NodeProto*> roots;
    for (const DraftNode& node : draft_.nodes) {
      const Source* source = node.source.valid() ? &origin_.sources[node.source.index()] : nullptr;
      if (source != nullptr && source->bodies.empty()) roots.push_back(source->node);
    }
    for (std::size_t call = 0; call < members_.size(); ++call) {
      if (is_restored[call]) roots.push_back(origin_.sources[origin_.calls[call].source.index()].node);
    }
    return functions_.reached_from(roots);
  }

  /// Equal for two calls that one function can serve; empty if none can.
  std::string key_of(std::size_t call) const {
    const DraftCall& ports = draft_.calls[call];
    if (!is_closed(call) || std::ssize(ports.outputs) != origin_.calls[call].function->output_size()) return {};
    std::map<WireId, std::size_t> numbers;
    std::size_t count = 0;
    for (const WireId input : ports.inputs) numbers.try_emplace(input, count++);
    std::string key = std::to_string(count);
    for (const std::size_t member : members_[call]) {
      const DraftNode& node = draft_.nodes[member];
      if (node.scope != main_scope || !node.captures.empty()) return {};
      key += ';' + signature_of(node);
      for (const WireId input : node.inputs) {
        if (input.valid() && !numbers.contains(input) && !constants_.contains(input)) return {};
        key += !input.valid()            ? "-"
               : numbers.contains(input) ? fmt::format("v{}", numbers[input])
                                         : fmt::format("c{}", input.index());
      }
      for (const WireId output : node.outputs)
        key += output.valid() ? fmt::format("={}", numbers[output] = count++) : "=";
    }
    for (const WireId output : ports.outputs) {
      if (!output.valid()) return {};
      key += fmt::format(">{}", numbers[output]);
    }
    return key;
  }

  std::string signature_of(const DraftNode& node) const {
    std::string text = node.op;
    if (node.source.valid()) {
      pb::NodeProto copy = *origin_.sources[node.source.index()].node;
      copy.clear_name();
      copy.clear_input();
      copy.clear_output();
      text = copy.SerializeAsString();
    }
    for (const auto& [name, value] : node.attributes) {
      text += name + std::visit(
                         []<class Value>(const Value& held) {
                           if constexpr (std::is_same_v<Value, Integers>) {
                             return fmt::format("[{}]", fmt::join(held, ","));
                           } else {
                             return fmt::format("({})", held);
                           }
                         },
                         value);
    }
    return fmt::format("{}:{}", text.size(), text);
  }

  bool have_one_body(const std::vector<std::size_t>& calls) const {
    const std::string key = key_of(calls.front());
    return !key.empty() && std::ranges::all_of(calls, [&](std::size_t call) { return key_of(call) == key; });
  }

  DraftFunction body_of(std::size_t call) const {
    DraftFunction body{origin_.calls[call].function, draft_.calls[call]};
    std::set<WireId> stored(body.ports.inputs.begin(), body.ports.inputs.end());
    for (const std::size_t member : members_[call]) {
      for (const WireId input : body.nodes.emplace_back(draft_.nodes[member]).inputs) {
        if (constants_.contains(input) && stored.insert(input).second) body.constants.push_back(*constants_.at(input));
      }
    }
    return body;
  }

  void replace_by_calls(const std::vector<bool>& is_restored) {
    std::vector<DraftNode> nodes;
    for (std::size_t at = 0; at < draft_.nodes.size(); ++at) {
      if (call_of_[at] == no_call || !is_restored[call_of_[at]]) nodes.push_back(std::move(draft_.nodes[at]));
    }
    for (std::size_t call = 0; call < members_.size(); ++call) {
      if (!is_restored[call]) continue;
      const DraftCall& ports = draft_.calls[call];
      nodes.push_back({.source = origin_.calls[call].source,
                       .inputs = ports.inputs,
                       .outputs = ports.outputs,
                       .scope = main_scope});
    }
    draft_.nodes = std::move(nodes);
  }

  Draft& draft_;
  const Origin& origin_;
  Functions functions_;
  std::map<WireId, const DraftConstant*> constants_;
  /// The call that reads each wire.
  std::map<WireId, std::size_t> reader_;
  /// By node, and by call.
  std::vector<std::size_t> call_of_;
  std::vector<std::vector<std::size_t>> members_;
};

}  // namespace

void restore_calls(Draft& draft, const Origin& origin) {
  if (!origin.calls.empty()) CallRestorer(draft, origin).run();
}

}  // namespace tautomer::onnx
