// A linear or mixed-integer program, to be minimised by the solvers Clp and Cbc. They are in a
// module that is loaded on first use, because they bring LAPACK and BLAS, which no switch or worker
// should have to load.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace triode::planning {

inline constexpr double unbounded = std::numeric_limits<double>::max();

struct LinearProgram {
  struct Column {
    double max = unbounded;  // the lower bound is always zero
    double cost = 0;
    int branching_rank = 0;  // non-zero for an integer column; lower ranks branch first
  };

  struct Term {
    std::size_t column;
    double factor;
  };
  using RunSettings = std::vector<Term>;

  struct Row {
    RunSettings terms;
    double min;
    double max;
  };

  std::size_t add(const Column& column) {
    columns.push_back(column);
    return columns.size() - 1;
  }
  void at_most(RunSettings terms, double max) {
    rows.push_back({std::move(terms), -unbounded, max});
  }
  void exactly(RunSettings terms, double sum) { rows.push_back({std::move(terms), sum, sum}); }

  std::vector<Column> columns;
  std::vector<Row> rows;
};

// Limits count work and not time, so that a run repeats on any machine.
struct SolverLimits {
  std::size_t pivots = 1'000'000;
  std::size_t nodes = 0;      // of branch and bound; with none, only the relaxation is solved
  double cutoff = unbounded;  // only a solution that costs less is of interest
};

struct Solution {
  bool is_finished = false;    // `values` are optimal, or there is no solution
  double bound = -unbounded;   // a lower bound on the cost
  std::vector<double> values;  // empty if none were found
  std::string failure;
};

// Throws a RunError if the module is missing, or the solver fails.
Solution solve(const LinearProgram& program, const SolverLimits& limits = {});

}  // namespace triode::planning

// The module's entry point.
extern "C" void triode_solve(const triode::planning::LinearProgram& program,
                             const triode::planning::SolverLimits& limits,
                             triode::planning::Solution& solution);
