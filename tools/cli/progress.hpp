// Shows on standard error how a long run is getting on: as a bar on a terminal, and otherwise as a
// line every few seconds. A short run shows nothing.
#pragma once

#include "triode/emu_core/memory/store.hpp"
#include "triode/pcap_io/files/merged_captures.hpp"

namespace triode {

class Progress : Pinned {
 public:
  Progress();
  ~Progress();

  void show(std::optional<double> share, const std::string& done);
  void show_frames(MergedCaptures::Progress progress);

 private:
  bool is_on_terminal_;
  bool has_drawn_ = false;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace triode
