// A linear program, perhaps with whole-numbered columns, to be minimised by Clp and Cbc.
//
// They live in a module that is loaded on first use. They bring LAPACK and BLAS with them, which
// no switch or worker should have to load.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace triode::planning {

inline constexpr double unbounded = std::numeric_limits<double>::max();

struct LinearProgram {
  struct Column {
    double most = unbounded;  // and the least is zero
    double cost = 0;
    int branching_rank = 0;  // if not zero, it is whole; those of a lower rank are settled first
  };

  struct Term {
    std::size_t column;
    double factor;
  };
  using Terms = std::vector<Term>;

  struct Row {
    Terms terms;
    double least;
    double most;
  };

  std::size_t add(const Column& column) {
    columns.push_back(column);
    return columns.size() - 1;
  }
  void at_most(Terms terms, double most) { rows.push_back({std::move(terms), -unbounded, most}); }
  void exactly(Terms terms, double sum) { rows.push_back({std::move(terms), sum, sum}); }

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
  bool is_finished = false;    // so `values` are the best, or there are none to be had
  double bound = -unbounded;   // nothing costs less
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
