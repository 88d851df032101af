#include "file/census.hpp"
#include "read/importer.hpp"
#include "tautomer/support/place.hpp"

namespace tautomer::onnx {
namespace {

/// What a later pass would have found leaves a node opaque.
constexpr int most_passes = 8;
/// After starting over this often, subgraphs and functions are left as they are.
constexpr int most_restarts = 32;

/// Reads the model again until a pass finds nothing new.
Imported import_with_lessons(const Model& model, const ImportOptions& options) {
  Lessons lessons(*model.document());
  for (int pass = 1, restarts = 0;; lessons.seals_all = restarts >= most_restarts) {
    try {
      lessons.found_varying.clear();
      Imported imported = Importer(model.document(), options, lessons).run();
      if (lessons.sizes.start_pass() && pass++ < most_passes) continue;
      if (lessons.found_varying.empty()) return imported;
      lessons.varying.merge(lessons.found_varying);
    } catch (const StaleDeclarations&) {
      lessons.stale_declarations = true;
    } catch (const NodeSealed&) {  // The lessons have it.
    }
    // What was learned of sizes rested on an assumption that has failed.
    lessons.sizes = SizeFacts();
    pass = 1;
    ++restarts;
  }
}

}  // namespace

Imported import_graph(const Model& model, const ImportOptions& options) {
  Imported imported = at_place(model.document()->name, [&] { return import_with_lessons(model, options); });
  imported.unused_nodes += count_unneeded(*model.document()->graph);
  return imported;
}

}  // namespace tautomer::onnx
