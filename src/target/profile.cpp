#include "tautomer/target/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::target {

/// The contents of shipped_profile.json.
std::string_view shipped_profile_text();

namespace {

double seconds_of(const Json& picoseconds) {
  const double value = picoseconds.as_number();
  if (!(value >= 0 && value <= 1e12)) throw Error("expected picoseconds from 0 to 1e12");
  return value * 1e-12;
}

}  // namespace

const Profile& Profile::shipped() {
  static const Profile profile = [] {
    Profile parsed;
    parsed.update(shipped_profile_text(), "the shipped profile");
    return parsed;
  }();
  return profile;
}

Profile Profile::read(const std::string& path) {
  Profile profile = shipped();
  profile.update(read_text(path), path);
  return profile;
}

void Profile::update(std::string_view text, const std::string& file) {
  const Json json = parse_json(text, file);
  const Json::Object kernels = at_place(file, [&] {
    const Json* format = json.is_object() ? json.find("format") : nullptr;
    if (format == nullptr || !format->is_string() || format->as_string() != "tautomer-profile")
      throw Error("not a profile; `tautomer calibrate` writes one");
    if (const std::int64_t version = json.at("version").as_integer(); version != 1)
      throw Error(fmt::format("this profile has version {}, and this release reads version 1", version));
    return json.at("kernels").as_object();
  });
  seconds_per_node_ = at_place(file + ": node", [&] { return seconds_of(json.at("node")); });
  // The shipped profile names every kernel but the one that takes no time.
  std::vector<std::string> known;
  for (const auto& kernel : kernels_) known.push_back(kernel.first);
  if (!known.empty()) known.emplace_back("view");
  for (const auto& kernel : kernels) {
    at_place(fmt::format("{}: kernel {}", file, quote(kernel.first)), [&] {
      if (!known.empty() && std::ranges::count(known, kernel.first) == 0)
        throw Error("there is no such kernel" + suggestion(kernel.first, known));
      auto& rates = kernels_[kernel.first] = {};
      for (const auto& [term, picoseconds] : kernel.second.as_object()) {
        const auto* found = std::ranges::find(work_terms, term);
        if (found == work_terms.end()) throw Error("unknown term " + quote(term));
        rates.at(static_cast<std::size_t>(found - work_terms.begin())) = seconds_of(picoseconds);
      }
    });
  }
}

double Profile::seconds(const KernelWork& work) const {
  const auto found = kernels_.find(work.kernel);
  if (found == kernels_.end()) return 0;
  return std::inner_product(found->second.begin(), found->second.end(), work.amounts().begin(), 0.0);
}

}  // namespace tautomer::target
