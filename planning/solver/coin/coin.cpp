// The module that hands a LinearProgram to COIN-OR's Clp and Cbc.

#include <CbcModel.hpp>
#include <ClpSolve.hpp>
#include <CoinError.hpp>
#include <CoinPackedMatrix.hpp>
#include <OsiClpSolverInterface.hpp>
#include <algorithm>

#include "triode/planning/solver/linear_program.hpp"

namespace triode::planning {
namespace {

int as_int(std::size_t count) {
  return static_cast<int>(std::min<std::size_t>(count, std::numeric_limits<int>::max()));
}

void load(const LinearProgram& program, OsiClpSolverInterface& solver) {
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> indices;
  std::vector<double> factors;
  std::vector<double> row_min;
  std::vector<double> row_max;
  for (const LinearProgram::Row& row : program.rows) {
    for (const auto& [column, factor] : row.terms) {
      indices.push_back(as_int(column));
      factors.push_back(factor);
    }
    starts.push_back(as_int(indices.size()));
    row_min.push_back(row.min);
    row_max.push_back(row.max);
  }
  CoinPackedMatrix matrix{false,
                          as_int(program.columns.size()),
                          as_int(row_max.size()),
                          starts.back(),
                          factors.data(),
                          indices.data(),
                          starts.data(),
                          nullptr};
  matrix.eliminateDuplicates(1e-14);  // which sums a row's terms for one column

  std::vector<double> max;
  std::vector<double> costs;
  for (const LinearProgram::Column& column : program.columns) {
    max.push_back(column.max);
    costs.push_back(column.cost);
  }
  solver.messageHandler()->setLogLevel(0);
  solver.getModelPtr()->setLogLevel(0);
  solver.loadProblem(matrix, nullptr, max.data(), costs.data(), row_min.data(), row_max.data());
}

Solution relax(OsiClpSolverInterface& solver, const SolverLimits& limits) {
  ClpSolve method;
  method.setSolveType(ClpSolve::useDual);
  method.setSpecialOption(2, 1);  // keeps Clp from taking over SIGINT
  solver.setSolveOptions(method);
  solver.setIntParam(OsiMaxNumIteration, as_int(limits.pivots));
  solver.initialSolve();
  if (solver.isProvenPrimalInfeasible()) return {.is_finished = true, .bound = unbounded};
  if (!solver.isProvenOptimal()) return {};
  const double* values = solver.getColSolution();
  return {.is_finished = true,
          .bound = solver.getObjValue(),
          .values = {values, values + solver.getNumCols()}};
}

Solution branch(const LinearProgram& program, OsiClpSolverInterface& solver,
                const SolverLimits& limits) {
  std::vector<int> ranks;
  for (std::size_t column = 0; column < program.columns.size(); ++column) {
    if (program.columns[column].branching_rank == 0) continue;
    solver.setInteger(as_int(column));
    ranks.push_back(program.columns[column].branching_rank);
  }
  solver.setIntParam(OsiMaxNumIteration, std::numeric_limits<int>::max());
  CbcModel model{solver};
  model.setLogLevel(0);
  model.passInPriorities(ranks.data(), false);
  model.setNumberStrong(0);
  model.setNumberBeforeTrust(0);
  model.setMaximumNodes(as_int(limits.nodes));
  model.setMaximumNumberIterations(as_int(limits.pivots));
  model.setCutoff(limits.cutoff);
  model.setCutoffIncrement(1e-7);
  model.branchAndBound();

  Solution solution{.is_finished = model.status() == 0};
  if (const double* values = model.bestSolution()) {
    solution.values.assign(values, values + program.columns.size());
  }
  const double best = solution.values.empty() ? limits.cutoff : model.getObjValue();
  solution.bound = solution.is_finished ? best : std::min(best, model.getBestPossibleObjValue());
  return solution;
}

Solution solve_with_coin(const LinearProgram& program, const SolverLimits& limits) {
  OsiClpSolverInterface solver;
  load(program, solver);
  Solution relaxed = relax(solver, limits);
  if (limits.nodes == 0 || relaxed.values.empty()) return relaxed;
  if (relaxed.bound >= limits.cutoff) return {.is_finished = true, .bound = relaxed.bound};
  return branch(program, solver, limits);
}

}  // namespace
}  // namespace triode::planning

void triode_solve(const triode::planning::LinearProgram& program,
                  const triode::planning::SolverLimits& limits,
                  triode::planning::Solution& solution) {
  try {
    solution = triode::planning::solve_with_coin(program, limits);
  } catch (const CoinError& error) {
    solution.failure = error.className() + "::" + error.methodName() + ": " + error.message();
  }
}
