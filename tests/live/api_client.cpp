// Uses the public C++ API as both ranks of two jobs: job 1 sums float32, and job 2 int32.
// Prints each check that fails.
#include <fmt/format.h>

#include <cmath>
#include <future>
#include <numeric>
#include <vector>

#include "triode/aggregation/worker/worker.hpp"

namespace {

using triode::Worker;
using triode::WorkerError;

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::runtime_error{fmt::format("not true: {}", what)};
}

template <class Error, class Action>
Error error_from(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::runtime_error{"an expected error did not come"};
}

Worker join(unsigned job, unsigned rank) {
  return Worker{{.root = "10.0.0.254", .job = job, .rank = rank}};
}

void sum_many_lengths_at_once(Worker& worker, unsigned rank) {
  const std::size_t block = worker.job().block;
  std::vector<std::vector<float>> tensors;
  for (const std::size_t length : {0UL, 1UL, block - 1, block, block + 1, 1'000'003UL}) {
    std::vector<float>& tensor = tensors.emplace_back(length);
    std::iota(tensor.begin(), tensor.end(), static_cast<float>(rank));
  }
  std::vector<triode::PendingReduction> calls;
  calls.reserve(tensors.size());
  for (std::vector<float>& tensor : tensors) calls.push_back(worker.all_reduce_async(tensor));

  for (std::size_t call = 0; call < calls.size(); ++call) {
    const triode::Reduction reduction = calls[call].get();
    expect(reduction.generation == call, "calls are numbered in order");
    expect(reduction.blocks.back().contributors.size() == 2, "both ranks are in the last block");
    for (std::size_t i = 0; i < tensors[call].size(); ++i) {
      expect(tensors[call][i] == static_cast<float>((2 * i) + 1), "each value is the sum");
    }
  }
}

void use_float_job(unsigned rank) {
  Worker worker = join(1, rank);
  sum_many_lengths_at_once(worker, rank);
  expect(!worker.should_sit_out(), "nobody sits out under `wait`");

  std::vector<std::int32_t> integers(3);
  error_from<std::invalid_argument>([&] { worker.all_reduce(integers); });
  error_from<std::logic_error>([&] { worker.skip_ahead(); });

  std::vector<float> uneven(10 + rank);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto error = error_from<WorkerError>([&] { worker.all_reduce(uneven); });
    expect(error.cause() == WorkerError::Cause::length_mismatch, error.what());
  }
}

void use_integer_job(unsigned rank) {
  std::vector<float> never_answered(1);
  triode::PendingReduction abandoned;
  {
    Worker worker = join(2, rank);
    std::vector<std::int32_t> integers{-5, 1 << 29};
    expect(!worker.all_reduce(integers).overflowed() && integers == std::vector{-10, 1 << 30},
           "integers are summed");
    expect(worker.all_reduce(integers).overflowed(), "an overflow is reported");
    std::vector<float> floats{0.25F};
    expect(!worker.all_reduce(floats).overflowed() && floats[0] == 0.5F, "floats travel scaled");
    std::ignore = worker.all_reduce_async(floats);
    expect(floats[0] == 1, "dropping a pending call waits for it");
    floats[0] = 1e30F;
    expect(worker.all_reduce(floats).overflowed() && std::isnan(floats[0]),
           "overflow spoils floats");
    if (rank != 0) return;
    abandoned = worker.all_reduce_async(never_answered);
  }
  const auto error = error_from<WorkerError>([&] { abandoned.get(); });
  expect(error.cause() == WorkerError::Cause::closed, error.what());
}

}  // namespace

int main() try {
  std::vector<std::future<void>> users;
  for (const unsigned rank : {0U, 1U}) {
    users.push_back(std::async(std::launch::async, use_float_job, rank));
    users.push_back(std::async(std::launch::async, use_integer_job, rank));
  }
  for (std::future<void>& user : users) user.get();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
