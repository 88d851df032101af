#pragma once

#include "buffer.hpp"
#include "tautomer/egraph/egraph.hpp"
#include "tautomer/support/union_find.hpp"

namespace tautomer::egraph {

/// The older of two merged classes keeps its id, so its rows stay unchanged.
using ClassSets = UnionFind<ClassId, BlockAllocator<ClassId>>;

}  // namespace tautomer::egraph
