// Notices a station that keeps changing its port, which is what a loop looks like to a bridge. It
// only informs the log, so it keeps its state outside the chip's memory.
#pragma once

#include <array>
#include <map>

#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

class FlapDetector {
 public:
  // Returns true once at most.
  bool on_move(MacAddress station, Time now) {
    if (has_found_one_) return false;
    if (now - since_ > period || moves_.size() > max_stations) {
      moves_.clear();
      since_ = now;
    }
    has_found_one_ = ++moves_[station.octets] == moves_of_a_flap;
    return has_found_one_;
  }

 private:
  static constexpr Duration period = std::chrono::seconds{1};
  static constexpr unsigned moves_of_a_flap = 20;
  static constexpr std::size_t max_stations = 4096;

  std::map<std::array<std::uint8_t, 6>, unsigned> moves_;
  Time since_;
  bool has_found_one_ = false;
};

}  // namespace triode
