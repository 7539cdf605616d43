// One rank of a toy training job, which survives being a straggler.
//
//   average 10.0.0.254 RANK
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "triode/aggregation/worker/worker.hpp"

int main(int count, char** words) try {
  const std::span arguments{words, static_cast<std::size_t>(count)};
  if (arguments.size() != 3) {
    std::cerr << "usage: average SWITCH_ADDRESS RANK\n";
    return 2;
  }
  const auto rank = static_cast<unsigned>(std::stoul(arguments[2]));
  triode::Worker worker{{.root = arguments[1], .job = 1, .rank = rank}};

  std::vector<float> model(1000);
  std::vector<float> gradient(model.size());
  for (int step = 0; step < 10; ++step) {
    triode::Reduction reduction;
    if (worker.should_sit_out()) {
      reduction = worker.receive(gradient);
    } else {
      gradient.assign(model.size(), static_cast<float>(rank));  // a real job computes here
      reduction = worker.all_reduce(gradient);
    }
    reduction.average(gradient);
    for (std::size_t i = 0; i < model.size(); ++i) model[i] -= gradient[i];
  }
  std::cout << model.front() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
