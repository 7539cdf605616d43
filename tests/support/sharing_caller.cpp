#include "tests/support/sharing_caller.hpp"

#include <algorithm>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode::test {
namespace {

void add_gradient(const SharingCaller::Model& model, std::size_t step, std::size_t ticket,
                  std::vector<float>& gradient) {
  for (std::size_t i = 0; i < gradient.size(); ++i)
    gradient[i] += static_cast<float>(KeyedRng{step, ticket, i, model[i]}.below(1000));
}

void apply_gradient(const std::vector<float>& gradient, SharingCaller::Model& model) {
  for (std::size_t i = 0; i < model.size(); ++i)
    model[i] =
        static_cast<std::uint8_t>(KeyedRng{model[i], static_cast<unsigned>(gradient[i])}.next());
}

}  // namespace

SharingCaller::Model SharingCaller::model_after(std::size_t steps, std::size_t length,
                                                std::size_t tickets) {
  Model model(length);
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<float> gradient(length);
    for (std::size_t ticket = 0; ticket < tickets; ++ticket)
      add_gradient(model, step, ticket, gradient);
    apply_gradient(gradient, model);
  }
  return model;
}

SharingCaller::SharingCaller(WorkerCore& core, Plan plan)
    : model(plan.length,
            static_cast<std::uint8_t>(plan.starts_from_rank_0 ? plan.rank.value() : 0)),
      core_{core},
      plan_{std::move(plan)},
      gradient_(plan_.length) {}

bool SharingCaller::advance(Time now) {
  if (now >= wakes_at_) {
    wakes_at_ = Time::max();
    core_.draw(Tensor{gradient_}, plan_.starts_from_rank_0, now);
    return true;
  }
  const auto turn = core_.take_turn();
  if (!turn) return false;
  const Ticket& ticket = turn->ticket;
  step_ = ticket.step;
  wakes_at_ = now;
  if (turn->kind == Turn::Kind::compute) {
    if (std::exchange(holds_tickets_, true) && ticket.starts_afresh) ++revocations;
    add_gradient(model, step_, (ticket.owner.value() * core_.terms()->micro_batches) + ticket.index,
                 gradient_);
    wakes_at_ += plan_.compute + plan_.pauses[computed++];
  } else if (turn->kind == Turn::Kind::save_state) {
    core_.give_state(model);
  } else if (turn->kind == Turn::Kind::load_state) {
    model = turn->state;
    ++loads;
  } else {
    apply_gradient(gradient_, model);
    holds_tickets_ = false;
    const auto& blocks = turn->reduction.blocks;
    if (std::ranges::count(blocks, blocks[0].contributors, &BlockOutcome::contributors) <
        std::ssize(blocks))
      ++steps_of_several_seals;
    if (++step_ == plan_.steps) wakes_at_ = Time::max();
  }
  return true;
}

}  // namespace triode::test
