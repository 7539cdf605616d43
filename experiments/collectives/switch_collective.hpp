// The all-reduce through a switch: the worker's protocol, on an app's Host. It has all the
// functions of HostCollective.
#pragma once

#include "triode/aggregation/worker/core.hpp"
#include "triode/emu_core/time/time_series.hpp"
#include "triode/experiments/workload/training_loop.hpp"
#include "triode/host/app.hpp"

namespace triode {

class SwitchCollective final : private Outbox {
 public:
  struct Setup {
    WorkerSetup worker;
    bool has_values = true;
    std::function<void(const Message& contribution)> on_sent;
    std::function<void(const Message& result)> on_result;
  };

  // It begins to join at its first poll.
  SwitchCollective(Host& host, Setup setup);

  [[nodiscard]] bool is_ready() const { return core_.terms() != nullptr; }
  void receive(const ReceivedDatagram& datagram, Time now);
  void poll(Time now) { core_.poll(now, *this); }
  [[nodiscard]] Time next_poll() const { return core_.next_poll().value_or(Time::max()); }

  void start(const TrainingLoop::StartAllReduce& call, Time now);
  std::optional<Reduction> take_finished() { return core_.take_finished(); }
  void ask_whether_to_sit_out(std::size_t calls, Time now) {
    core_.ask_whether_to_sit_out(calls, now);
  }
  std::optional<bool> take_whether_to_sit_out() { return core_.take_whether_to_sit_out(); }

  // A HostCollective lacks these, as only a switch hands out tickets.
  void draw(const TrainingLoop::DrawTicket& draw, Time now);
  void give_state(std::vector<std::uint8_t> bytes) { core_.give_state(std::move(bytes)); }
  std::optional<Turn> take_turn() { return core_.take_turn(); }

  [[nodiscard]] bool has_failed() const { return core_.failure().has_value(); }
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] static bool may_leave() { return true; }
  // The one that it uses, or zero if it has not joined.
  [[nodiscard]] std::size_t window() const { return is_ready() ? core_.terms()->window : 0; }
  [[nodiscard]] std::uint64_t resends() const { return resends_; }
  // These two are empty but at rank 0.
  [[nodiscard]] const TimeSeries& result_bytes() const { return result_bytes_; }
  [[nodiscard]] const TimeSeries& congestion_window() const { return congestion_window_; }

 private:
  MutableBytes add(Ipv4Address to, const Message& message) override;

  Host& host_;
  Setup setup_;
  WorkerCore core_;
  std::uint64_t resends_ = 0;
  TimeSeries result_bytes_{TimeSeries::Keep::sum};
  TimeSeries congestion_window_{TimeSeries::Keep::peak};  // in bytes of values
};

}  // namespace triode
