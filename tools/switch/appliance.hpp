#pragma once

#include <memory>
#include <string>
#include <vector>

#include "triode/chip/loader/program_library.hpp"
#include "triode/tools/switch/jobs.hpp"

namespace triode {

// A switch as a config describes it: its ports, its program and its jobs.
class Appliance : Pinned {
 public:
  struct CabledPort {
    Port port;
    std::string source;
    const PortDevice& device;
  };

  // These throw an InputError. The config, and the devices, must outlive this.
  Appliance(Clock& clock, FramePool& frames, const SwitchConfig& config, Tracer* tracer);
  void attach(Port port, std::string source, PortDevice& device);
  // Loads the program, once the ports are attached.
  void start();

  [[nodiscard]] Switch& core() { return core_; }
  [[nodiscard]] const Switch& core() const { return core_; }
  [[nodiscard]] std::string program_name() const;
  [[nodiscard]] const std::vector<CabledPort>& ports() const { return ports_; }
  // Null unless the program is `aggregate`.
  [[nodiscard]] Jobs* jobs() const { return jobs_.get(); }

 private:
  const SwitchConfig& config_;
  std::unique_ptr<ProgramLibrary> library_;  // before the switch, which holds its code
  Switch core_;
  std::vector<CabledPort> ports_;
  std::unique_ptr<Jobs> jobs_;
};

}  // namespace triode
