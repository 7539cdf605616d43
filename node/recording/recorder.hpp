// Writes the files of --capture and --events, from the frames that cross a switch's ports.
#pragma once

#include "triode/node/recording/recording.hpp"
#include "triode/node/switch/switch_node.hpp"
#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/straggler/analysis/records_file.hpp"

namespace triode {

struct RecorderOptions {
  std::optional<std::filesystem::path> capture;
  std::optional<std::filesystem::path> events;

  [[nodiscard]] bool is_empty() const { return !capture && !events; }
};

class Recorder final : public FrameObserver {
 public:
  // In a replay, files replace older ones only when complete, and a write failure ends the replay.
  // In a live run, files are visible from the start, and the switch keeps running after a write
  // failure.
  enum class Mode : std::uint8_t { replay, live };

  Recorder(Clock& clock, Mode mode, const RecorderOptions& options, const SwitchConfig& config,
           FilesInUse& files);

  // Call this once the ports are attached, and before the first frame.
  void begin(SwitchNode& node);
  // Makes a live run's files visible. Call this once the program has loaded.
  void publish();
  void observe(Port port, Direction direction, const Frame& frame) override;
  void observe_link(Port port, bool is_up) override;
  void observe_change(std::string_view request) override;
  void flush() override;
  // Writes the remaining data. Throws a RunError if this or any earlier write failed.
  void finish();
  [[nodiscard]] std::vector<SafeFile*> files();
  // Moves the files into place, replacing older ones.
  void commit();

 private:
  template <class Action>
  void attempt(const Action& action);
  void periodic_flush();

  Clock& clock_;
  Mode mode_;
  const SwitchConfig& config_;
  std::optional<SafeFile> capture_file_;
  std::optional<PcapngWriter> capture_;
  std::optional<RecordsFile> events_;
  std::optional<Analysis> analysis_;
  FramePool frames_;  // for the changes
  FrameNotes notes_;  // for the next frame
  Time last_resumed_;
  bool is_published_ = false;
  std::optional<std::string> failure_;
  Alarm flush_alarm_{clock_, [this] { periodic_flush(); }};
};

}  // namespace triode
