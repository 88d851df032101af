#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <optional>

#include "tautomer/support/stop.hpp"

namespace tautomer::python {

/// The limits of one search. It must outlive that search.
struct Search {
  Search(int thread_count, std::optional<double> seconds) : threads(thread_count), stop(seconds, &cancelled) {}

  int threads;
  std::atomic<bool> cancelled = false;
  Stop stop;
};

/// The parts of the extension that `_egraph.cpp` and `_compile.cpp` have.
void define_egraph(pybind11::module_& module);
void define_compile(pybind11::module_& module);

}  // namespace tautomer::python
