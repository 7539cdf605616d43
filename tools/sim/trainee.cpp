#include "triode/tools/sim/trainee.hpp"

#include <type_traits>

#include "triode/straggler/workload/generated_gradients.hpp"

namespace triode {
namespace {

template <class Values>
constexpr bool has_values = !std::same_as<std::remove_cvref_t<Values>, std::monostate>;

}  // namespace

Trainee::Trainee(const Place& place, const ScenarioJob& job, const WorkerSetup& setup)
    : place_{place},
      job_{job},
      rank_{setup.rank},
      udp_port_{place.host.listen(std::bind_front(&Trainee::receive, this))},
      core_{setup, place.clock.now()},
      record_{job.workers()} {
  if (job.cargo == Cargo::values && job.config.job.values == ValueType::int32) {
    values_ = std::vector<std::int32_t>(job.workload.tensor_length);
  } else if (job.cargo == Cargo::values) {
    values_ = std::vector<float>(job.workload.tensor_length);
  }
  alarm_.set(place.clock.now());
}

void Trainee::begin() {
  stage_ = Stage::waiting;
  stage_ends_ = origin_ = place_.clock.now() + job_.start;
  if (const auto after = job_.workload.schedule.crash_of(rank_)) crash_.set(origin_ + *after);
  pump();
}

void Trainee::crash() {
  has_crashed_ = !has_ended();
  stage_ = Stage::ended;
}

void Trainee::give_up() { stage_ = Stage::ended; }

RankOutcome Trainee::outcome() const {
  if (const auto& failure = core_.failure()) {
    // The worker's own advice is for a real network.
    if (failure->cause() != WorkerError::Cause::no_switch) return {.failure = failure->what()};
    return {.failure = "nothing came from the root by the `deadline`; lower the links' `loss`"};
  }
  if (steps_done() == job_.workload.steps) return {.record = record_};
  if (has_crashed_) return {};
  return {.failure = "it was stopped, as another rank could not go on"};
}

MutableBytes Trainee::add(Ipv4Address to, const Message& message) {
  const bool is_contribution = message.kind == MessageKind::contribution;
  if (is_contribution) place_.auditor.on_sent(message);
  const bool is_length_only = is_contribution && job_.cargo == Cargo::lengths;
  being_filled_ = is_length_only ? Payload::length_only(message.values_size())
                                 : place_.host.frames().payload(message.values_size());
  const MutableBytes values = is_length_only ? MutableBytes{} : being_filled_.bytes_to_fill();
  // The link only queues the frame, so there is still time to fill it.
  place_.host.transmit({.own_port = udp_port_, .to = to, .their_port = job_.config.job.udp_port},
                       encode_header(message), being_filled_, encode_trailer(message));
  return values;
}

void Trainee::receive(const Frame& frame, const DatagramView& view) {
  if (stage_ == Stage::ended || !is_full_message(view.udp.payload(), frame.trailer())) return;
  const Payload& values = frame.payload();
  core_.receive({.message = decode_full(view.udp.payload(), frame.trailer()),
                 .values = values.is_length_only() ? Bytes{} : values.bytes()},
                place_.clock.now());
  pump();
}

void Trainee::pump() {
  const Time now = place_.clock.now();
  do {
    if (stage_ == Stage::ended) return;
    core_.poll(now, *this);
  } while (!has_failed() && advance(now));

  // An alarm that rings early does no harm, and most packets only put the next one off.
  const Time due = std::min(core_.next_poll().value_or(Time::max()), stage_ends_);
  if (has_failed() || due == Time::max() || (alarm_.is_set() && alarm_due_ <= due)) return;
  alarm_.set(alarm_due_ = due);
}

// Returns whether the caller of the worker did anything.
bool Trainee::advance(Time now) {
  if (now >= stage_ends_) {
    stage_ends_ = Time::max();
    if (stage_ == Stage::waiting) {
      begin_step(now);
    } else {
      submit(Part::contribute, now);
    }
    return true;
  }
  if (const auto reduction = core_.take_finished()) {
    end_step(*reduction, now);
    begin_step(now);
    return true;
  }
  const auto sits_out = core_.take_whether_to_sit_out();
  if (!sits_out) return false;
  step_.sat_out = *sits_out;
  if (*sits_out) {
    submit(Part::listen, now);
    return true;
  }
  const StepWork work =
      job_.workload.schedule.work(rank_, static_cast<std::uint32_t>(steps_done()));
  stage_ = Stage::computing;
  stage_ends_ = now + work.total();
  step_.pause = work.pause;
  step_.pause_end = stage_ends_ - origin_;
  return true;
}

void Trainee::begin_step(Time now) {
  step_ = {};
  stage_ = steps_done() == job_.workload.steps ? Stage::ended : Stage::deciding;
  if (stage_ == Stage::deciding) core_.ask_whether_to_sit_out(1, now);
}

void Trainee::submit(Part part, Time now) {
  stage_ = Stage::reducing;
  const auto as_tensor = [&](auto& values) {
    if constexpr (has_values<decltype(values)>) {
      if (part == Part::contribute) {
        generate_gradients(std::span{values}, rank_, static_cast<std::uint32_t>(steps_done()));
      }
      return Tensor{std::span{values}};
    } else {
      return Tensor::length_only(job_.workload.tensor_length);
    }
  };
  core_.submit(std::visit(as_tensor, values_), part, now);
}

void Trainee::end_step(const Reduction& reduction, Time now) {
  const auto check = [&](const auto& values) {
    if constexpr (has_values<decltype(values)>) record_.check_sums(std::span{values}, reduction);
  };
  std::visit(check, values_);
  step_.end = now - origin_;
  step_.time = step_.end - (record_.steps.empty() ? Duration{} : record_.steps.back().end);
  record_.add(step_, reduction, job_.workload.tensor_length, rank_);
  place_.auditor.on_finished(rank_, reduction, record_.digest);
}

}  // namespace triode
