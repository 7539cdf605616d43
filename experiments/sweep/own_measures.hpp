// The numbers that a user's apps, programs and policy gave in one run, as a sweep's columns.
#pragma once

#include "triode/experiments/sweep/results_folder.hpp"

namespace triode {

struct UserMeasures {
  // `job` is that of the table's row, if it has one.
  static UserMeasures of(const StoredRun& run, const JobReport* job);

  std::map<std::string, JsonScalar> by_column;
  // A count that was never added to is absent from a report, and yet zero. So these say which
  // columns are counts and whose they are, and who took part in this run.
  std::map<std::string, std::string> owner_of_count;
  std::set<std::string> owners;
};

}  // namespace triode
