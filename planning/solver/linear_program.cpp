#include "triode/planning/solver/linear_program.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "triode/emu_core/diagnostics.hpp"

namespace triode::planning {
namespace {

using Entry = decltype(&triode_solve);

// NOLINTBEGIN(concurrency-mt-unsafe): the commands that plan have one thread
// It stays loaded, as BLAS libraries do not take well to being unloaded.
Entry load_solver() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&load_solver), &self);
  const auto path = std::filesystem::path{self.dli_fname}.replace_filename("libtriode_solver.so");
  // OpenBLAS would start threads as it loads, and a process with threads cannot make a lab.
  ::setenv("OPENBLAS_NUM_THREADS", "1", 1);
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? ::dlsym(module, "triode_solve") : nullptr;
  if (entry == nullptr) {
    throw RunError{std::string{"cannot load the planner's solver: "} + ::dlerror()};
  }
  return reinterpret_cast<Entry>(entry);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

Solution solve(const LinearProgram& program, const SolverLimits& limits) {
  static const Entry entry = load_solver();
  Solution solution;
  entry(program, limits, solution);
  if (!solution.failure.empty()) throw RunError{"the solver failed: " + solution.failure};
  return solution;
}

}  // namespace triode::planning
