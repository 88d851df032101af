#include <memory>

#include "commands.hpp"
#include "hand_over.hpp"
#include "outputs.hpp"

namespace tautomer::cli {

Command calibrate_command() {
  struct Flags {
    std::string output;
    double time_limit = 100;
  };
  const auto flags = std::make_shared<Flags>();
  return {
      .name = "calibrate",
      .summary = "Measure ONNX Runtime on this machine, for 'optimize --profile'",
      .example = "tautomer calibrate -o profile.json",
      .arguments = {{"-o", &flags->output, "PROFILE.json", "Where to write the profile", true},
                    {"--time-limit", &flags->time_limit, "SECONDS", "Measure for at most this long (default: 100)"}},
      .run =
          [flags] {
            static_cast<void>(OptionalFile(flags->output));  // A bad path should not cost the measuring.
            return hand_over("calibrate", {{"time_limit", flags->time_limit}}, {flags->output});
          },
  };
}

}  // namespace tautomer::cli
