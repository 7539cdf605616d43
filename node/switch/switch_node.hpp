// A switch as a config describes it: its ports and its program.
#pragma once

#include "triode/node/programs/program_entry.hpp"
#include "triode/node/switch/emulated_port.hpp"

namespace triode {

class SwitchNode : Pinned {
 public:
  struct Observers {
    Tracer* tracer = nullptr;
    FrameObserver* observer = nullptr;
  };

  // These throw an InputError. The config and the observers must outlive this.
  SwitchNode(Clock& clock, FramePool& frames, const SwitchConfig& config, Observers observers);
  // Plug a device into each before the start.
  EmulatedPort& add_port(Port port, const std::string& source);
  // These two are for a switch that is running. `open` makes the device that delivers to the port.
  void add_port(Port port, const std::string& source,
                const std::function<PortDevice&(EmulatedPort&)>& open);
  void remove_port(Port port);
  // Throws an InputError.
  EmulatedPort& port_at(Port port);
  // Loads the program.
  void start();
  // Each change is "key=value". One that is refused, by an InputError, changes nothing.
  void set_port(Port port, std::span<const std::string> changes);
  // Loads the program afresh, as the config gives it. Its tables and counters are lost.
  void restart();
  // The same, outside the present event. If the program fails to load, the switch goes on with
  // none.
  void restart_soon() { restart_.set(context_.clock.moment()); }
  void after_restart(std::function<void()> task) { after_restart_ = std::move(task); }
  // At the end of a live run: accounts for the frames that are still on their way.
  void stop();

  [[nodiscard]] const SwitchConfig& config() const { return config_; }
  [[nodiscard]] FrameObserver* observer() const { return context_.observer; }
  [[nodiscard]] Switch& core() { return core_; }
  [[nodiscard]] const Switch& core() const { return core_; }
  [[nodiscard]] ProgramInstance& program() const { return *program_; }
  [[nodiscard]] const AggregationQueue* aggregation_queue() const { return queue_.get(); }
  [[nodiscard]] std::map<Port, EmulatedPort>& ports() { return ports_; }
  [[nodiscard]] const std::map<Port, EmulatedPort>& ports() const { return ports_; }

 private:
  void restart_or_log();

  const SwitchConfig& config_;
  // These two come before the switch, whose threads may use them as they unwind.
  std::unique_ptr<ProgramInstance> program_;
  std::map<Port, EmulatedPort> ports_;
  Switch core_;
  std::unique_ptr<AggregationQueue> queue_;
  EmulatedPort::Context context_;
  std::function<void()> after_restart_;
  Alarm restart_{context_.clock, [this] { restart_or_log(); }};
};

}  // namespace triode
