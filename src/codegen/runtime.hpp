#pragma once

#include <string_view>

// The files of runtime/, which generated code is made with.
namespace tautomer::codegen {

std::string_view call_text();
std::string_view scalars_text();
std::string_view cpu_text();
std::string_view vectors_text();
std::string_view jobs_text();
std::string_view opencl_text();
std::string_view cuda_text();
std::string_view opencl_driver_text();
std::string_view cuda_driver_text();
std::string_view launch_text();
std::string_view threads_text();
std::string_view custom_operators_text();
std::string_view stopwatch_text();

}  // namespace tautomer::codegen
