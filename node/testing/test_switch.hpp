// Public header.
//
// A switch for unit tests of a program: inject frames, move its clock, and look at what left and at
// its tables. It is the engine that runs live, in virtual time, and it suits any test framework.
// A bad setting, or a fault of the program, is a std::runtime_error.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "triode/chip/firmware.hpp"

namespace triode {

using FrameBytes = std::vector<std::uint8_t>;

// UDP over IPv4 with right checksums. endpoint("10.0.0.1", 5000) has a scenario's MAC address.
FrameBytes udp_frame(const Endpoint& from, const Endpoint& to, Bytes payload);
Endpoint endpoint(std::string_view address, std::uint16_t udp_port);

class TestSwitch {
 public:
  struct Setup {
    std::size_t ports = 4;
    std::string config;            // the text of a config file
    std::vector<std::string> set;  // as for --set, such as "program.limit=40"
    bool has_chip_timing = false;  // XTXNs then take time, which advance() must give them
    std::optional<std::uint64_t> shuffle;
  };

  struct SentFrame {
    Port port;
    Duration time;  // since the switch was made
    FrameBytes bytes;
  };

  // Around the program in a library or a source file, or a stock one.
  TestSwitch(const std::string& program, const Setup& setup);
  // Around a program that is compiled into the test.
  template <std::derived_from<Program> P>
  static TestSwitch around(const Setup& setup) {
    return TestSwitch{&entry::make<P>, setup};
  }
  TestSwitch(TestSwitch&&) noexcept;
  TestSwitch& operator=(TestSwitch&&) noexcept;
  TestSwitch(const TestSwitch&) = delete;
  TestSwitch& operator=(const TestSwitch&) = delete;
  ~TestSwitch();

  void inject(Port port, Bytes frame);
  // They arrive together, so a program that asks for bursts may take them as one.
  void inject_burst(Port port, const std::vector<FrameBytes>& frames);
  // Timers tick meanwhile.
  void advance(Duration time);
  void change_link(Port port, bool is_up);

  // The frames that have left since the last call, in order.
  std::vector<SentFrame> take_sent();
  [[nodiscard]] std::uint64_t dropped(std::string_view reason) const;
  [[nodiscard]] std::uint64_t counter(std::string_view name) const;
  // Its entries, by key or index, as `triode ctl tables` shows them.
  [[nodiscard]] std::map<std::string, std::string> table(std::string_view name) const;

 private:
  using Make = std::unique_ptr<Program> (*)(Chip& chip, const Options& options);
  class State;

  TestSwitch(Make make, const Setup& setup);

  std::unique_ptr<State> state_;
};

}  // namespace triode
