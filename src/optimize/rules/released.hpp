#pragma once

#include <span>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::optimize {

/// `names`, in which that of a synthesized rule of an earlier release gives way to those of the `current` rules that
/// take its step. Where the step now takes several rules there are none, and `warnings` says so.
std::vector<std::string> with_current_names(std::span<const std::string> names, std::span<const rewrite::Rule> current,
                                            std::vector<std::string>& warnings);

}  // namespace tautomer::optimize
