#include "triode/node/recording/recording.hpp"

#include <sstream>

#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/platform/formats/json.hpp"

namespace triode {
namespace {

constexpr std::string_view mark = "Triode recording: ";
constexpr std::string_view stall_mark = "Triode stalled, in ns from and until:";
constexpr std::string_view link_mark = "Triode links, as ns, port and 1 for up:";
// These two limits keep a frame's notes within one pcapng comment.
constexpr std::size_t max_link_changes = 1200;
constexpr std::size_t max_stalls = 600;
constexpr std::size_t max_defaults = 10'000;
constexpr int recording_version = 4;
// No addresses, and the EtherType that IEEE 802 keeps for local experiments.
constexpr std::array<std::uint8_t, 14> change_header{0, 0, 0, 0, 0, 0,    0,
                                                     0, 0, 0, 0, 0, 0x88, 0xB5};

// The JSON that is stored in the capture's comments.
struct StoredRecording {
  struct StoredPort {
    std::uint64_t port = 0;
    std::optional<std::size_t> mtu;
    TRIODE_JSON_FIELDS(port, mtu)
  };

  int version = recording_version;
  std::string start_ns;              // as text, because many readers of JSON would round it
  Omittable<std::string> loaded_ns;  // from version 4 on
  std::optional<std::string> program;
  Assignments set;
  Omittable<Assignments> defaults;  // from version 2 on
  std::optional<std::string> config;
  std::vector<StoredPort> ports;
  TRIODE_JSON_FIELDS(version, start_ns, loaded_ns, program, set, defaults, config, ports)
};

Recording decode(const std::string& text, const std::string& name) {
  const auto json = Json::parse(text);
  if (!json) throw InputError{"it is no JSON object"};
  const int version = (*json)["version"].as<int>();
  if (version < 1 || version > recording_version) {
    throw InputError{"it is of a later version; upgrade Triode"};
  }
  auto stored = json->as<StoredRecording>();
  if (version == 1) stored.defaults = Assignments{std::string{first_default_policy}};
  if (!stored.defaults) throw InputError{"it has no defaults"};
  if (stored.defaults->size() > max_defaults) throw InputError{"it has too many defaults"};
  if (version < 3)
    append(*stored.defaults, "", {std::string{first_congestion_control}, "switch.ecn=false"});
  const auto time_in = [](const std::string& digits) {
    return Time{Duration{parse_number<std::int64_t>(digits, {0, 7'300'000'000'000'000'000})}};
  };
  Recording recording{
      .start = time_in(stored.start_ns),
      .loaded = std::max(time_in(stored.start_ns), time_in(stored.loaded_ns.value_or("0"))),
      .config = {.overrides = stored.set, .program = stored.program, .defaults = *stored.defaults}};
  if (stored.config)
    recording.config.text = {.name = "the config in " + name, .text = *stored.config};
  for (const auto& [port, mtu] : stored.ports) {
    if (port < 1 || port > max_ports || mtu == 0 || mtu > UINT32_MAX)
      throw InputError{fmt::format("port {} or its MTU is out of range", port)};
    recording.mtus[Port{port}] = mtu;
  }
  return recording;
}

}  // namespace

std::optional<Recording> Recording::in(const CaptureReader& capture) {
  std::string text;
  bool is_merged = false;
  for (const std::string& comment : capture.comments()) {
    // mergecap keeps its first file's comment, and adds a line for each file.
    std::istringstream lines{comment};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(mark)) text += line.substr(mark.size());
      is_merged = is_merged || line.starts_with("File2: ");
    }
  }
  if (text.empty()) return std::nullopt;
  const std::string name = capture.stream().name();
  if (is_merged) {
    throw InputError{fmt::format(
        "{0}: this merges a recording with other captures; replay each alone, or give -i 1@{0} to "
        "play it all into one port",
        name)};
  }
  try {
    return decode(text, name);
  } catch (const std::exception& error) {
    throw InputError{
        fmt::format("{}: cannot read the recording in its comments: {}", name, error.what())};
  }
}

std::vector<std::string> Recording::as_comments() const {
  StoredRecording stored{.start_ns = std::to_string(start.time_since_epoch().count()),
                         .loaded_ns = std::to_string(loaded.time_since_epoch().count()),
                         .program = config.program,
                         .set = config.overrides,
                         .defaults = config.defaults};
  if (config.text) stored.config = config.text->text;
  for (const auto& [port, mtu] : mtus) stored.ports.push_back({port.value(), mtu});
  const std::string text = report_json(stored).text(-1, true);  // ASCII, so it splits anywhere
  const std::size_t piece = PcapngWriter::max_comment - mark.size();
  std::vector<std::string> comments;
  for (std::size_t offset = 0; offset < text.size(); offset += piece) {
    comments.push_back(std::string{mark} + text.substr(offset, piece));
  }
  return comments;
}

std::vector<std::uint8_t> RecordedChange::frame_for(std::string_view request) {
  std::vector<std::uint8_t> frame(change_header.size() + request.size());
  std::ranges::copy(request, std::ranges::copy(change_header, frame.begin()).out);
  return frame;
}

std::optional<std::string> RecordedChange::request_in(const CapturedFrame& frame) {
  if (frame.direction || frame.bytes.size() <= change_header.size() ||
      !std::ranges::equal(frame.bytes.first(change_header.size()), change_header)) {
    return std::nullopt;
  }
  return std::string{frame.bytes.begin() + change_header.size(), frame.bytes.end()};
}

void FrameNotes::add(TimerStall stall) {
  if (stalls.size() < max_stalls) stalls.push_back(stall);
}

void FrameNotes::add(LinkChange change) {
  std::erase_if(link_changes, [&](const LinkChange& each) {
    return each.port == change.port && each.is_up == change.is_up;
  });
  if (link_changes.size() < max_link_changes) link_changes.push_back(change);
}

std::string FrameNotes::as_comment() const {
  const auto ns = [](Time time) { return time.time_since_epoch().count(); };
  std::string comment;
  if (!stalls.empty()) comment = stall_mark;
  for (const TimerStall& stall : stalls)
    comment += fmt::format(" {} {}", ns(stall.due), ns(stall.resumed));
  if (!link_changes.empty()) comment += fmt::format("{}{}", stalls.empty() ? "" : "\n", link_mark);
  for (const LinkChange& change : link_changes) {
    comment += fmt::format(" {} {} {:d}", ns(change.time), change.port.value(), change.is_up);
  }
  return comment;
}

FrameNotes FrameNotes::on(const CapturedFrame& frame) {
  if (frame.comment.empty()) return {};
  const std::string comment{frame.comment.begin(), frame.comment.end()};
  const auto numbers_after = [&](std::string_view words) {
    const std::size_t found = comment.find(words);
    return std::istringstream{found == std::string::npos ? ""
                                                         : comment.substr(found + words.size())};
  };
  FrameNotes notes;
  std::istringstream numbers = numbers_after(stall_mark);
  for (Duration::rep due = 0, resumed = 0; numbers >> due >> resumed;) {
    const TimerStall stall{Time{Duration{due}}, Time{Duration{resumed}}};
    if (due > 0 && due <= resumed && stall.resumed <= frame.time) notes.stalls.push_back(stall);
  }
  numbers = numbers_after(link_mark);
  std::uint32_t port = 0;
  bool is_up = false;
  for (Duration::rep ns = 0; numbers >> ns >> port >> is_up;) {
    const Time time = std::clamp(Time{Duration{ns}}, Time{}, frame.time);
    notes.link_changes.push_back({.time = time, .port = Port{port}, .is_up = is_up});
  }
  return notes;
}

}  // namespace triode
