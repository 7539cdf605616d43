#pragma once

#include <map>
#include <memory>
#include <string>

#include "triode/chip/loader/program_library.hpp"
#include "triode/tools/switch/cable.hpp"
#include "triode/tools/switch/jobs.hpp"

namespace triode {

// A switch as a config describes it: its ports, its program and its jobs.
class Appliance : Pinned {
 public:
  struct Onlookers {
    Tracer* tracer = nullptr;
    FrameObserver* observer = nullptr;
  };

  // These throw an InputError. The config and the onlookers must outlive this.
  Appliance(Clock& clock, FramePool& frames, const SwitchConfig& config, Onlookers onlookers);
  // Plug a device into each before the start.
  Cable& add_port(Port port, const std::string& source);
  // Loads the program.
  void start();
  // At the end of a live run: accounts for the frames that are still on their way.
  void stop();

  [[nodiscard]] const SwitchConfig& config() const { return config_; }
  [[nodiscard]] Switch& core() { return core_; }
  [[nodiscard]] const Switch& core() const { return core_; }
  [[nodiscard]] std::string program_name() const;
  // For a message: the program, and any policies of the user's that it runs.
  [[nodiscard]] std::string own_code() const;
  [[nodiscard]] std::map<Port, Cable>& cables() { return cables_; }
  [[nodiscard]] const std::map<Port, Cable>& cables() const { return cables_; }
  // Null unless the program is `aggregate`.
  [[nodiscard]] Jobs* jobs() const { return jobs_.get(); }

 private:
  const SwitchConfig& config_;
  // These two come before the switch, whose threads may use them as they unwind.
  std::unique_ptr<ProgramLibrary> library_;
  std::map<Port, Cable> cables_;
  Switch core_;
  std::unique_ptr<Adder> adder_;
  Cable::Surroundings surroundings_;
  std::unique_ptr<Jobs> jobs_;
};

}  // namespace triode
