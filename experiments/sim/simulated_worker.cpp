#include "triode/experiments/sim/simulated_worker.hpp"

namespace triode {

SimulatedWorker::SimulatedWorker(const Context& context, const ScenarioJob& job,
                                 const WorkerSetup& setup)
    : context_{context},
      job_{job},
      rank_{setup.rank},
      udp_port_{context.host.listen(std::bind_front(&SimulatedWorker::receive, this))},
      core_{setup, context.clock.now()},
      loop_{job.workload,
            {.rank = rank_,
             .workers = job.workers(),
             .values = job.payload == PayloadKind::values ? std::optional{job.config.job.values}
                                                          : std::nullopt,
             .elapsed = [this] { return context_.clock.now() - origin_; },
             .on_step =
                 [this](const Reduction& reduction) {
                   context_.check.on_finished(rank_, reduction, loop_.record().digest);
                 }}} {
  alarm_.set(context.clock.now());
}

void SimulatedWorker::begin() {
  wakes_at_ = origin_ = context_.clock.now() + job_.start;
  if (const auto after = job_.workload.schedule.crash_of(rank_)) crash_.set(origin_ + *after);
  pump();
}

void SimulatedWorker::crash() {
  has_crashed_ = !has_ended();
  has_stopped_ = true;
}

RankOutcome SimulatedWorker::outcome() const {
  if (const auto& failure = core_.failure()) {
    // The worker's own advice is for a real network.
    if (failure->cause() != WorkerError::Cause::no_switch) return {.failure = failure->what()};
    return {.failure = "nothing came from the root by the `deadline`; lower the links' `loss`"};
  }
  if (steps_done() == job_.workload.steps) return {.record = loop_.record()};
  if (has_crashed_) return {};
  return {.failure = "it was stopped, as another rank could not go on"};
}

MutableBytes SimulatedWorker::add(Ipv4Address to, const Message& message) {
  const bool is_contribution = message.kind == MessageKind::contribution;
  if (is_contribution) context_.check.on_sent(message);
  const bool is_length_only = is_contribution && job_.payload == PayloadKind::lengths;
  being_filled_ = is_length_only ? Payload::length_only(message.values_size())
                                 : context_.host.frames().payload(message.values_size());
  const MutableBytes values = is_length_only ? MutableBytes{} : being_filled_.bytes_to_fill();
  // The link only queues the frame, so there is still time to fill it.
  context_.host.transmit({.own_port = udp_port_, .to = to, .their_port = job_.config.job.udp_port},
                         encode_header(message), being_filled_, encode_trailer(message));
  return values;
}

void SimulatedWorker::receive(const Frame& frame, const DatagramView& view) {
  if (has_stopped_ || !is_full_message(view.udp.payload(), frame.trailer())) return;
  const Payload& values = frame.payload();
  core_.receive({.message = decode_full(view.udp.payload(), frame.trailer()),
                 .values = values.is_length_only() ? Bytes{} : values.bytes()},
                context_.clock.now());
  pump();
}

void SimulatedWorker::pump() {
  const Time now = context_.clock.now();
  do {
    if (has_stopped_) return;
    core_.poll(now, *this);
  } while (!has_failed() && advance(now));

  // An alarm that rings early does no harm, and most packets only put the next one off.
  const Time due = std::min(core_.next_poll().value_or(Time::max()), wakes_at_);
  if (has_failed() || due == Time::max() || (alarm_.is_set() && alarm_due_ <= due)) return;
  alarm_.set(alarm_due_ = due);
}

// Returns whether the training loop did anything.
bool SimulatedWorker::advance(Time now) {
  if (now >= wakes_at_) {
    wakes_at_ = Time::max();
  } else if (auto reduction = core_.take_finished()) {
    loop_.answer(std::move(*reduction));
  } else if (const auto sits_out = core_.take_whether_to_sit_out()) {
    loop_.answer(*sits_out);
  } else {
    return false;
  }
  take_next_action(now);
  return true;
}

void SimulatedWorker::take_next_action(Time now) {
  const auto as_tensor = [&]<class Values>(Values values) {
    if constexpr (std::same_as<Values, std::monostate>) {
      return Tensor::length_only(job_.workload.tensor_length);
    } else {
      return Tensor{values};
    }
  };
  const auto action = loop_.next();
  if (!action) {
    has_stopped_ = true;
  } else if (const auto* sleep = std::get_if<TrainingLoop::Sleep>(&*action)) {
    wakes_at_ = origin_ + sleep->until;
  } else if (const auto* call = std::get_if<TrainingLoop::AllReduce>(&*action)) {
    core_.submit(std::visit(as_tensor, call->values),
                 call->contributes ? CallMode::contribute : CallMode::listen, now);
  } else {
    core_.ask_whether_to_sit_out(1, now);
  }
}

}  // namespace triode
