#include <fmt/core.h>

#include <map>

#include "tautomer/schedule/sketches.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::schedule {

void Parameters::set(std::string_view assignment) {
  constexpr std::int64_t highest = 1 << 20;
  struct Field {
    std::int64_t* one;
    std::vector<std::int64_t>* list;
    std::int64_t lowest;
  };
  const std::map<std::string_view, Field> fields{{"cores", {&cores, nullptr, 1}},
                                                 {"jobs-per-core", {&jobs_per_core, nullptr, -1}},
                                                 {"vector-limit", {&vector_limit, nullptr, -1}},
                                                 {"most-blocks", {&most_blocks, nullptr, 1}},
                                                 {"unroll-limits", {nullptr, &unroll_limits, 0}},
                                                 {"block-widths", {nullptr, &block_widths, 1}},
                                                 {"reduction-widths", {nullptr, &reduction_widths, 1}}};
  const std::vector<std::string_view> sides = tautomer::split(assignment, '=');
  if (sides.size() != 2) throw Error("expected NAME=VALUE");
  const auto found = fields.find(sides[0]);
  if (found == fields.end()) {
    Names names;
    for (const auto& entry : fields) names.emplace_back(entry.first);
    throw Error(fmt::format("the rules have no such parameter{}", suggestion(sides[0], names)));
  }
  const Field& field = found->second;
  std::vector<std::int64_t> values;
  for (const std::string_view word : tautomer::split(sides[1], ',')) {
    values.push_back(to_number<std::int64_t>(word).value_or(highest + 1));
    if (values.back() < field.lowest || values.back() > highest)
      throw Error(fmt::format("{} is no number from {} to {}", quote(word), field.lowest, highest));
  }
  if (field.list != nullptr) {
    *field.list = std::move(values);
  } else if (values.size() == 1) {
    *field.one = values.front();
  } else {
    throw Error("expected one number");
  }
}

}  // namespace tautomer::schedule
