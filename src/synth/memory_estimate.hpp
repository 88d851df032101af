#pragma once

#include <cstddef>

#include "term_store.hpp"

namespace tautomer::synth {

/// The peak bytes of one rank, if the next level has `planned` candidates and levels go on growing by `growth`.
double estimate_memory(const TermStore& store, double planned, double growth, std::size_t ranks);

}  // namespace tautomer::synth
