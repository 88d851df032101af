#pragma once

#include <string>

#include "tautomer/api/graph_file.hpp"
#include "tautomer/api/optimize_file.hpp"

namespace tautomer::api {

/// These two throw an `Error` before the search is paid for.
void check_kernel_request(const OptimizeRequest& request, GraphFormat output);
void check_has_no_kernels(const ir::Graph& graph);

/// Puts tuned kernels into the graph, keeps their records beside the request's library, and returns that library's
/// bytes.
std::string generate_kernels(ir::Graph& graph, const OptimizeRequest& request, const target::Target& target,
                             optimize::Report& report);

}  // namespace tautomer::api
