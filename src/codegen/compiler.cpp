#include "compiler.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::codegen {

void compile_c(const ScratchFolder& folder, const std::string& file, std::string_view source, Instructions instructions,
               const std::vector<std::string>& arguments, std::optional<double> seconds) {
  std::vector<std::string> words;
  const char* chosen = std::getenv("CC");  // NOLINT(concurrency-mt-unsafe): nothing here sets the environment.
  for (const std::string_view word : split(chosen != nullptr ? chosen : "", ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  if (words.empty()) words = {"cc"};
  // None of these changes a value. In particular, a product and a sum are fused only where the source says so.
  words.insert(words.end(),
               {"-O2", "-pipe", "-w", "-fPIC", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"});
  if (instructions >= Instructions::avx2) words.insert(words.end(), {"-mavx2", "-mfma"});
  if (instructions >= Instructions::avx512) words.insert(words.end(), {"-mavx512f", "-mavx512dq"});
  words.push_back(file);
  words.insert(words.end(), arguments.begin(), arguments.end());
  write_file(folder.file(file), source);
  ProcessEnd outcome;
  try {
    outcome = run_process(words, folder.path(), seconds);
  } catch (const Error& error) {
    throw Error(
        fmt::format("generated code needs a C compiler; install GCC or Clang, or name one in CC ({})", error.what()));
  }
  if (!outcome.failure.empty())
    throw Error(
        fmt::format("the C compiler failed ({}): {}", outcome.failure, abridged(trimmed(outcome.output), 2000)));
}

}  // namespace tautomer::codegen
