#include "triode/node/live/capture_port.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

// Then the other ports have their turn.
constexpr std::size_t frames_in_a_turn = 256;
constexpr std::size_t min_wire_frame = 60;
constexpr std::size_t wire_overhead = 24;
// Between the passes of a capture whose frames all have one time.
constexpr Duration gap_of_an_instant = std::chrono::milliseconds{1};
constexpr Duration max_playback = std::chrono::years{100};

}  // namespace

Playback Playback::parse(std::string_view text) {
  std::vector<std::string> keys;
  // A comma may be part of the file's name.
  for (std::size_t comma = 0;
       !std::filesystem::exists(text) && (comma = text.rfind(',')) != std::string_view::npos;) {
    const std::string_view option = text.substr(comma + 1);
    keys.emplace_back(option == "loop" ? "loop=forever" : option);
    text = text.substr(0, comma);
  }
  const Settings table = Settings::load(std::nullopt, {}).with(keys);
  table.allow_only({"speed", "rate", "loop"});
  if (table.has("speed") && table.has("rate")) table.fail("rate", "give either this or `speed`");
  Playback playback{.path = std::string{text},
                    .speed = table.number("speed", {1e-3, 1e6}).value_or(1),
                    .rate = table.rate("rate", rate_range)};
  playback.passes = table.text("loop") == "forever"
                        ? std::nullopt
                        : std::optional{table.count("loop", {1, UINT32_MAX}).value_or(1)};
  return playback;
}

CapturePort::CapturePort(Clock& clock, FramePool& frames, LiveIngress& ingress, Port port,
                         Playback playback)
    : clock_{clock},
      frames_{frames},
      ingress_{ingress},
      port_{port},
      playback_{std::move(playback)} {
  // Waiting for a pipe would stop the whole switch.
  if (!std::filesystem::is_regular_file(playback_.path) || playback_.path == "-")
    throw InputError{
        fmt::format("there is no file '{}' to play into port {}", playback_.path, port.value())};
  begin_pass();
  if (next_ == nullptr)
    throw InputError{fmt::format("{}: it has no frames to play", playback_.path)};
}

void CapturePort::start() {
  origin_ = clock_.now();
  alarm_.set(origin_);
}

void CapturePort::begin_pass() {
  reader_ = std::make_unique<CaptureReader>(InputStream::open(playback_.path));
  next_ = reader_->next();
  if (next_ != nullptr) first_stamp_ = next_->time;
  in_pass_ = {};
  frames_in_pass_ = 0;
}

Time CapturePort::due() const {
  const Seconds offset = playback_.rate
                             ? Seconds{8 * static_cast<double>(wire_bytes_) /
                                       static_cast<double>(playback_.rate->bits_per_second)}
                             : (earlier_passes_ + Seconds{in_pass_}) / playback_.speed;
  return origin_ + std::chrono::round<Duration>(std::min<Seconds>(offset, max_playback));
}

// The next pass begins after the mean gap between two frames.
void CapturePort::advance() {
  wire_bytes_ += std::max(next_->bytes.size() + next_->bytes_cut, min_wire_frame) + wire_overhead;
  ++frames_in_pass_;
  next_ = reader_->next();
  if (next_ != nullptr) {
    in_pass_ = std::max(in_pass_, next_->time - first_stamp_);
  } else if (++passes_ != playback_.passes) {
    earlier_passes_ +=
        in_pass_ == Duration{}
            ? Seconds{gap_of_an_instant}
            : Seconds{in_pass_} + (Seconds{in_pass_} / static_cast<double>(frames_in_pass_ - 1));
    begin_pass();
  }
}

void CapturePort::play_due_frames() {
  const Time now = clock_.now();
  if (wire_bytes_ == 0) ingress_.change_link(true);
  try {
    for (std::size_t left = frames_in_a_turn; left > 0 && next_ != nullptr && due() <= now;
         --left) {
      if (next_->link != ethernet_link) {
        ingress_.refuse(port_, "not_ethernet");
      } else if (next_->bytes.size() > max_frame_size) {
        ingress_.refuse(port_, "too_big");
      } else {
        Frame frame = frames_.frame(next_->bytes);
        frame.marks().bytes_cut = next_->bytes_cut;
        ingress_.receive(port_, std::move(frame));
      }
      advance();
    }
  } catch (const InputError& error) {
    log_warning(fmt::format("port {}: {}", port_.value(), error.what()));
    next_ = nullptr;
  }
  ingress_.end_batch();
  if (next_ != nullptr) {
    alarm_.set(std::max(due(), clock_.now()));
  } else {
    log_note(fmt::format("port {}: {} has ended", port_.value(), playback_.path));
  }
}

}  // namespace triode
