// The switch: ports, dispatch, threads, timers and reorder, running one Program.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>

#include "triode/chip/core/controller_queue.hpp"
#include "triode/chip/core/table_registry.hpp"
#include "triode/packet_threads/engine/dispatch.hpp"
#include "triode/timer_threads/timer_threads.hpp"

namespace triode {

enum class Timing : std::uint8_t { fast, chip };

struct SwitchSettings {
  std::optional<SwitchAddress> address;
  std::size_t threads = 1600;  // Trio 6: 80 processing engines of 20 threads
  DispatchLimits dispatch;
  ThreadLimits limits;
  ByteSize on_chip_memory = mebibytes(8);
  ChipSpeeds speeds;
  BridgeSettings bridge;
  std::string name;
  std::vector<Chip::Neighbour> neighbours;

  // `timing` and `shuffle` apply only in virtual time.
  Timing timing = Timing::fast;
  std::optional<std::uint64_t> shuffle;

  Tracer* tracer = nullptr;
  // Timing, shuffling and tracing each turn bursts off too.
  bool takes_bursts = true;
  bool is_quiet = false;  // logs nothing
};

// The clock, the pool of frames and the tracer must outlive it.
class Switch : Pinned {
 public:
  Switch(Clock& clock, FramePool& frames, const SwitchSettings& settings = {});
  ~Switch();

  // Attach the ports first: a program may ask for them, and size its tables by their MTUs.
  void attach(Port port, PortDevice& device) { egress_.attach(port, device); }
  void detach(Port port) { egress_.detach(port); }

  // Builds the program. Another can be loaded only after unload().
  void load(const std::function<std::unique_ptr<Program>(Chip&)>& make);

  // The same for `P{chip, arguments...}`.
  template <std::derived_from<Program> P, class... Arguments>
  P& load(const Arguments&... arguments) {
    load([&](Chip& chip) { return std::make_unique<P>(chip, arguments...); });
    if constexpr (requires {
                    { &P::segment_size } -> std::same_as<decltype(&Program::segment_size)>;
                  })
      dispatch_.never_ask_for_segment_size();
    return static_cast<P&>(*program_);
  }

  // Drops packets from now on, and destroys the program and its tables. While threads still run it
  // returns false, and must be called again.
  bool unload();

  [[nodiscard]] Chip& chip() { return chip_; }
  [[nodiscard]] ControllerQueue& controller() { return controller_; }
  [[nodiscard]] const ControllerQueue& controller() const { return controller_; }
  [[nodiscard]] Ingress& ingress() { return dispatch_; }

  [[nodiscard]] std::size_t datagram_size_in(const Frame& frame) const {
    return dispatch_.datagram_size_in(frame);
  }
  [[nodiscard]] std::optional<Segments> datagrams_in(const Frame& frame) const {
    return dispatch_.datagrams_in(frame);
  }

  // Tells the program that a port's link has gone down or come up.
  void change_link(Port port, bool is_up);

  // Describes what the program is executing, or nothing if it is not running. Another OS thread may
  // call this while the switch's own is stuck.
  [[nodiscard]] std::optional<std::string> current_work() const;

  // The listener hears the cause whenever one of the program's threads or tasks fails.
  void on_fault(PpeThreads::FaultListener listener) { pool_.on_fault(std::move(listener)); }
  void on_stall(std::function<void(TimerStall)> listener) { timers_.on_stall(std::move(listener)); }

  // For the end of a run in virtual time.
  void stop_timers() { timers_.stop(); }
  [[nodiscard]] bool is_busy() const { return pool_.is_busy() || !departures_.is_empty(); }

  // For reports.
  [[nodiscard]] const SwitchSettings& settings() const { return settings_; }
  [[nodiscard]] Time start() const { return timers_.origin(); }
  [[nodiscard]] const Ledger& ledger() const { return dispatch_.ledger(); }
  [[nodiscard]] std::uint64_t frames_in(Port port) const { return dispatch_.frames_in(port); }
  [[nodiscard]] const TimerCounters& timer_counters() const { return timers_.counters(); }
  [[nodiscard]] std::size_t threads_made() const { return pool_.threads_made(); }
  [[nodiscard]] const TableRegistry& registry() const { return registry_; }
  // Null under `fast` timing.
  [[nodiscard]] const ChipTiming* timing() const { return timing_.get(); }

 private:
  friend class Chip;

  struct NoProgram final : Program {
    Verdict on_packet(PacketThread& /*thread*/) override { return drop("restarting"); }
  };

  NoProgram no_program_;
  SwitchSettings settings_;
  std::unique_ptr<ChipTiming> timing_;
  std::unique_ptr<ThreadShuffler> shuffle_;
  TableRegistry registry_;
  ControllerQueue controller_;
  Egress egress_;
  DepartureQueue departures_;
  PpeThreads pool_;
  TimerThreads timers_;  // before dispatch, so that a flood of packets cannot starve timers
  Dispatch dispatch_;
  std::vector<std::weak_ptr<const LinkTask>> link_tasks_;
  CurrentWork<bool> is_loading_;
  CurrentWork<Port> current_link_;
  Chip chip_{*this, ""};
  std::unique_ptr<Program> program_;
};

}  // namespace triode
