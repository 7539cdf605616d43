#include "tests/support/virtual_host.hpp"

#include <utility>

namespace triode::test {

std::int32_t gradient(Epoch epoch, Rank rank, std::uint32_t generation, std::size_t index) {
  std::uint64_t mixed = epoch.value();
  for (const std::uint64_t mode : {std::uint64_t{rank.value()}, std::uint64_t{generation}, index}) {
    mixed = (mixed ^ (mixed >> 29U) ^ mode) * 0x9E37'79B9'7F4A'7C15;
  }
  return static_cast<std::int32_t>(mixed >> 52U) - 2048;
}

VirtualHost::VirtualHost(Clock& clock, HostPlan plan, std::uint64_t nonce, Transmit transmit)
    : clock_{clock},
      plan_{std::move(plan)},
      transmit_{std::move(transmit)},
      core_{{.root = {{10, 0, 0, the_switch}},
             .job = plan_.job,
             .rank = plan_.rank,
             .nonce = nonce,
             .mtu = plan_.mtu,
             .receive_buffer = plan_.receive_buffer,
             .early_results = plan_.early_results,
             .deadline = plan_.deadline},
            clock.now()},
      alarm_{clock, [this] { pump(); }},
      doing_since_{clock.now()} {
  alarm_.set(clock.now());
}

void VirtualHost::receive(const Octets& udp_payload) {
  if (crashed_ || clock_.now() < frozen_until_) return;
  const bool had_joined = has_joined();
  core_.receive(udp_payload, Ecn::not_capable, clock_.now());
  if (const auto datagram = Datagram::parse(udp_payload); datagram && has_joined()) {
    const Message& message = datagram->message;
    if (!had_joined) epoch_ = message.epoch;
    if (message.kind == MessageKind::result && message.epoch == epoch_)
      results_seen_.insert(message.block.seq);
  }
  max_early_bytes = std::max(max_early_bytes, core_.early_bytes());
  pump();
}

void VirtualHost::freeze_for(Duration duration) {
  frozen_until_ = clock_.now() + duration;
  doing_since_ += duration;
  alarm_.set(frozen_until_);
}

void VirtualHost::pump() {
  if (crashed_) return;
  do {
    core_.poll(clock_.now(), *this);
  } while (advance());
  flush();
  const Time next = std::min({core_.next_poll().value_or(Time::max()),
                              doing_ == Doing::computing ? compute_ends_ : Time::max(),
                              sharing ? sharing->wakes_at() : Time::max()});
  if (next != Time::max()) alarm_.set(next);
}

// Returns whether the caller did anything.
bool VirtualHost::advance() {
  if (!sharing && has_joined() && core_.terms()->micro_batches != 0) {
    sharing = std::make_unique<SharingCaller>(
        core_, SharingCaller::Plan{plan_.rank, plan_.steps, plan_.tensor_lengths.front(),
                                   plan_.compute, plan_.pauses, plan_.starts_from_rank_0});
  }
  if (sharing) return sharing->advance(clock_.now());
  while (auto reduction = core_.take_finished()) {
    finished.push_back({.reduction = std::move(*reduction),
                        .values = std::move(in_flight_.front()),
                        .time = clock_.now()});
    in_flight_.pop_front();
  }
  if (const auto& error = failure()) {
    start(Doing::nothing);
    if (error->cause() != WorkerError::Cause::too_much_lag || !plan_.skips_ahead) return false;
    ++skips;
    in_flight_.clear();
    next_call_ = core_.skip_ahead();
    begin_step();
    return true;
  }
  if (const auto sits_out = core_.take_whether_to_sit_out()) {
    const std::size_t step = next_call_ / plan_.tensor_lengths.size();
    compute_ends_ =
        clock_.now() + plan_.compute + (plan_.pauses.contains(step) ? plan_.pauses.at(step) : 0s);
    start(Doing::computing);
    if (*sits_out) {
      steps_sat_out.push_back(step);
      submit_step(CallMode::listen);
    }
  } else if (doing_ == Doing::computing && clock_.now() >= compute_ends_) {
    submit_step(CallMode::contribute);
  } else if ((doing_ == Doing::joining && has_joined()) ||
             (doing_ == Doing::reducing && in_flight_.empty())) {
    begin_step();
  } else {
    return false;
  }
  return true;
}

void VirtualHost::begin_step() {
  const std::size_t calls = plan_.tensor_lengths.size();
  if (next_call_ >= total_calls()) {
    start(Doing::nothing);
  } else if (plan_.catches_up) {
    start(Doing::deciding);
    core_.ask_whether_to_sit_out(calls - (next_call_ % calls), clock_.now());
  } else {
    const std::size_t step = next_call_ / calls;
    compute_ends_ =
        clock_.now() + plan_.compute + (plan_.pauses.contains(step) ? plan_.pauses.at(step) : 0s);
    start(Doing::computing);
  }
}

void VirtualHost::submit_step(CallMode mode) {
  start(Doing::reducing);
  const std::size_t calls = plan_.tensor_lengths.size();
  do {
    std::vector<float>& tensor = in_flight_.emplace_back(plan_.tensor_lengths[next_call_ % calls]);
    for (std::size_t i = 0; mode == CallMode::contribute && i < tensor.size(); ++i) {
      tensor[i] = static_cast<float>(
          gradient(epoch_, plan_.rank, static_cast<std::uint32_t>(next_call_), i));
    }
    core_.submit(Tensor{tensor}, mode, clock_.now());
  } while (++next_call_ % calls != 0);
}

void VirtualHost::start(Doing activity) {
  if (doing_ == Doing::joining || doing_ == Doing::reducing)
    longest_wait = std::max(longest_wait, clock_.now() - doing_since_);
  doing_ = activity;
  doing_since_ = clock_.now();
}

MutableBytes VirtualHost::add(Ipv4Address to, const Message& message) {
  sent.emplace_back(clock_.now(), message);
  if (message.kind == MessageKind::contribution) check_window(message);
  Octets& datagram =
      outgoing_.emplace_back(to, datagram_size(Format::full, message.value_count)).second;
  return frame_message(message, datagram);
}

void VirtualHost::check_window(const Message& contribution) {
  if (skips > 0 || (sharing && (sharing->loads > 0 || core_.is_transferring_state()))) return;
  while (results_seen_.contains(lowest_unseen_)) ++lowest_unseen_;
  const std::uint64_t seq = contribution.block.seq;
  const bool keeps_all_results = max_early_bytes.bytes < plan_.early_results.bytes / 2;
  if (seq >= lowest_unseen_ + core_.terms()->window ||
      (keeps_all_results && results_seen_.contains(seq)))
    ++window_breaches;
}

void VirtualHost::flush() {
  Octets merged;
  Ipv4Address destination;
  std::size_t segment_size = 0;
  for (const auto& [to, datagram] : std::exchange(outgoing_, {})) {
    const bool joins = plan_.merges_datagrams && to == destination &&
                       datagram.size() == segment_size && merged.size() < 4 * segment_size;
    if (!joins && !merged.empty()) transmit_(destination, std::exchange(merged, {}));
    merged.insert(merged.end(), datagram.begin(), datagram.end());
    destination = to;
    segment_size = datagram.size();
  }
  if (!merged.empty()) transmit_(destination, merged);
}

}  // namespace triode::test
