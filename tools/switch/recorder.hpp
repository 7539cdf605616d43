#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/straggler/analysis/analysis.hpp"
#include "triode/tools/analysis/records_file.hpp"
#include "triode/tools/switch/appliance.hpp"
#include "triode/tools/switch/outputs.hpp"
#include "triode/tools/switch/recording.hpp"

namespace triode {

struct RecorderPlan {
  std::optional<std::filesystem::path> capture;
  std::optional<std::filesystem::path> events;

  [[nodiscard]] bool is_empty() const { return !capture && !events; }
};

// Writes --capture and --events, from the frames that cross a switch's ports.
class Recorder final : public FrameObserver {
 public:
  // A replay's files take the place of older ones when they are complete, and a failure to write
  // ends it. A live run's are there from its start, and it goes on without them if it must.
  enum class Mode : std::uint8_t { replay, live };

  Recorder(Clock& clock, Mode mode, const RecorderPlan& plan, const SwitchConfig& config,
           FilesInUse& files);

  // Once the ports are attached, and before any frame.
  void begin(Appliance& appliance);
  // For a live run, once the program has loaded.
  void publish();
  void observe(Port port, Direction direction, const Frame& frame) override;
  void observe_link(Port port, bool is_up) override;
  void flush() override;
  // Writes all that is left. Throws a RunError, also for an earlier failure.
  void finish();
  [[nodiscard]] std::vector<SafeFile*> files();
  // Puts the files in the place of older ones.
  void commit();

 private:
  template <class Action>
  void attempt(const Action& action);
  void review();

  Clock& clock_;
  Mode mode_;
  const SwitchConfig& config_;
  std::optional<SafeFile> capture_file_;
  std::optional<PcapngWriter> capture_;
  std::optional<RecordsFile> events_;
  std::optional<Analysis> analysis_;
  FrameNotes notes_;  // for the next frame
  Time last_resumed_;
  bool is_published_ = false;
  std::optional<std::string> failure_;
  Alarm review_{clock_, [this] { review(); }};
};

}  // namespace triode
