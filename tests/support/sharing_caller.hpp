// A caller that trains by drawing tickets. Each ticket's gradient depends on the model, so a ticket
// that is lost, counted twice or computed on old parameters changes every later model.
#pragma once

#include <map>
#include <vector>

#include "triode/aggregation/worker/core.hpp"

namespace triode::test {

class SharingCaller {
 public:
  using Model = std::vector<std::uint8_t>;
  struct Plan {
    Rank rank;
    std::size_t steps;
    std::size_t length;
    Duration compute;                        // of a micro-batch
    std::map<std::size_t, Duration> pauses;  // by the number of tickets computed before
    bool starts_from_rank_0;
  };

  // What one worker would make of all the tickets.
  static Model model_after(std::size_t steps, std::size_t length, std::size_t tickets);

  SharingCaller(WorkerCore& core, Plan plan);

  // Returns whether it did anything.
  bool advance(Time now);
  [[nodiscard]] Time wakes_at() const { return wakes_at_; }
  [[nodiscard]] bool is_done() const { return step_ >= plan_.steps; }
  [[nodiscard]] std::size_t step() const { return step_; }

  Model model;
  std::size_t computed = 0;
  std::size_t revocations = 0;
  std::size_t loads = 0;
  std::size_t steps_of_several_seals = 0;

 private:
  WorkerCore& core_;
  Plan plan_;
  std::vector<float> gradient_;
  std::size_t step_ = 0;
  bool holds_tickets_ = false;
  Time wakes_at_;
};

}  // namespace triode::test
