#include "triode/experiments/apps/worker_app.hpp"

namespace triode {
namespace {

constexpr TimerId poll_timer{0};
constexpr TimerId crash_timer{1};

}  // namespace

WorkerApp::WorkerApp(Host& host, const ScenarioJob& job, const WorkerSetup& setup,
                     SimulatedJob* simulated, RankOutcome& outcome)
    : host_{host},
      job_{job},
      simulated_{simulated},
      outcome_{outcome},
      rank_{setup.rank},
      has_values_{simulated == nullptr || job.payload == PayloadKind::values},
      core_{setup, host.now()},
      loop_{job.workload,
            {.rank = rank_,
             .workers = job.workers(),
             .values = has_values_ ? std::optional{job.config.job.values} : std::nullopt,
             .elapsed = [this] { return host_.now() - origin_; },
             .on_step =
                 [this](const Reduction& reduction) {
                   if (simulated_ != nullptr)
                     simulated_->check.on_finished(rank_, reduction, loop_.record().digest);
                 }}} {
  if (simulated != nullptr) simulated->hosts.push_back(&host);
  host.set_timer(poll_timer, Duration{});
}

void WorkerApp::on_start(Host& host) {
  wakes_at_ = origin_ = host.now() + job_.start;
  if (const auto after = job_.workload.schedule.crash_of(rank_))
    host.set_timer(crash_timer, origin_ + *after);
  pump();
}

void WorkerApp::on_timer(Host& /*host*/, TimerId timer) {
  if (timer == crash_timer) {
    crash();
    return;
  }
  timer_due_ = Time::max();
  pump();
}

// If the rest are now short of a quorum, a simulation stops them at once. Waiting for their
// deadlines would mean simulating half a minute of all other traffic.
void WorkerApp::crash() {
  has_crashed_ = true;
  host_.finish();
  if (simulated_ == nullptr || steps_done() + 1 >= job_.workload.steps) return;
  if (job_.workers() - ++simulated_->lost < job_.min_contributors())
    std::ranges::for_each(simulated_->hosts, &Host::finish);
}

void WorkerApp::on_stop(Host& /*host*/) {
  if (simulated_ == nullptr && is_ready()) outcome_.window = core_.terms()->window;
  if (const auto& failure = core_.failure()) {
    // The worker's own advice is for a real network.
    outcome_.failure = failure->cause() == WorkerError::Cause::no_switch
                           ? "nothing came from the root by the `deadline`; lower the links' `loss`"
                           : failure->what();
  } else if (is_done_) {
    outcome_.record = loop_.record();
  } else if (!has_crashed_) {
    outcome_.failure = "it was stopped, as another rank could not go on or the run was over";
  }
}

MutableBytes WorkerApp::add(Ipv4Address to, const Message& message) {
  const bool is_contribution = message.kind == MessageKind::contribution;
  if (is_contribution && simulated_ != nullptr) simulated_->check.on_sent(message);
  return host_.send({.to = {to, job_.config.job.udp_port},
                     .header = encode_header(message),
                     .body_size = message.values_size(),
                     .trailer = encode_trailer(message),
                     .is_length_only = is_contribution && !has_values_});
}

void WorkerApp::on_datagram(Host& host, const ReceivedDatagram& datagram) {
  const std::size_t size = datagram.size();
  if (size < header_size + trailer_size) return;
  const Bytes header = datagram.part(0, header_size);
  const Bytes trailer = datagram.part(size - trailer_size, trailer_size);
  if (!is_full_message(header, trailer)) return;
  Datagram parsed{.message = decode_full(header, trailer)};
  if (size != datagram_size(Format::full, parsed.message.value_count)) return;
  if (has_values_ || parsed.message.kind != MessageKind::result)
    parsed.values = datagram.part(header_size, parsed.message.values_size());
  core_.receive(parsed, host.now());
  pump();
}

// The time is read afresh in each round, as generating or checking a large tensor takes a while.
void WorkerApp::pump() {
  for (bool has_advanced = true; has_advanced;) {
    const Time now = host_.now();
    if (!is_done_) core_.poll(now, *this);
    if (is_done_ || core_.failure()) {
      host_.finish();
      return;
    }
    has_advanced = advance(now);
  }
  // A timer that goes off early does no harm, and most packets only put the next one off.
  const Time due = std::min(core_.next_poll().value_or(Time::max()), wakes_at_);
  if (due < timer_due_) host_.set_timer(poll_timer, timer_due_ = due);
}

// Returns whether the training loop did anything.
bool WorkerApp::advance(Time now) {
  if (now >= wakes_at_) {
    wakes_at_ = Time::max();
  } else if (auto reduction = core_.take_finished()) {
    loop_.answer(std::move(*reduction));
  } else if (const auto sits_out = core_.take_whether_to_sit_out()) {
    loop_.answer(*sits_out);
  } else {
    return false;
  }
  take_next_action();
  return true;
}

void WorkerApp::take_next_action() {
  const auto as_tensor = [&]<class Values>(Values values) {
    if constexpr (std::same_as<Values, std::monostate>) {
      return Tensor::length_only(job_.workload.tensor_length);
    } else {
      return Tensor{values};
    }
  };
  const auto action = loop_.next();
  if (!action) {
    is_done_ = true;
  } else if (const auto* sleep = std::get_if<TrainingLoop::Sleep>(&*action)) {
    wakes_at_ = origin_ + sleep->until;
  } else if (const auto* call = std::get_if<TrainingLoop::AllReduce>(&*action)) {
    core_.submit(std::visit(as_tensor, call->values),
                 call->contributes ? CallMode::contribute : CallMode::listen, host_.now());
  } else {
    core_.ask_whether_to_sit_out(1, host_.now());
  }
}

}  // namespace triode
