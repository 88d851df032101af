#include "commands.hpp"

int main(int argc, char** argv) {
  using namespace tautomer::cli;
  const std::vector<Command> commands{
      optimize_command(), compare_command(),  calibrate_command(), synth_command(),   prove_command(),
      derive_command(),   rules_command(),    saturate_command(),  extract_command(), show_command(),
      run_command(),      schedule_command(), compile_command(),   view_command(),
  };
  return run_command_line(commands, argc, argv);
}
