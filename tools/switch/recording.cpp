#include "triode/tools/switch/recording.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/stored_defaults.hpp"

namespace triode {
namespace {

constexpr std::string_view mark = "Triode recording: ";
constexpr std::string_view stall_mark = "Triode stalled, in ns from and until:";
constexpr std::string_view link_mark = "Triode links, as ns, port and 1 for up:";
// So that they fit in one comment.
constexpr std::size_t max_link_changes = 1200;
constexpr std::size_t max_stalls = 600;
constexpr std::size_t most_defaults = 10'000;
constexpr int recording_version = 2;

template <class T>
Report or_null(const std::optional<T>& value) {
  return value ? Report(*value) : Report();
}

template <class T>
std::optional<T> unless_null(const Report& value) {
  return value.is_null() ? std::nullopt : std::optional{value.get<T>()};
}

std::size_t number_in(const Report& value, Range<std::uint64_t> range) {
  return parse_number(value.is_string() ? value.get<std::string>() : value.dump(), range);
}

Recording decode(const std::string& text, const std::string& name) {
  // Deeper nesting is dropped as it is read, so that nothing recurses on it afterwards.
  const Report all = Report::parse(text, [](int depth, auto, auto&) { return depth <= 3; });
  const Report& version = all.at("version");
  if (version != 1 && version != recording_version) {
    throw InputError{"it is of a later version; upgrade Triode"};
  }
  const std::size_t start = number_in(all.at("start_ns"), {0, 7'300'000'000'000'000'000});
  Recording recording{.start = Time{Duration{static_cast<Duration::rep>(start)}},
                      .config = {.overrides = all.at("set"),
                                 .program = unless_null<std::string>(all.at("program"))}};
  recording.config.defaults = version == 1 ? Assignments{std::string{first_default_policy}}
                                           : all.at("defaults").get<Assignments>();
  if (recording.config.defaults.size() > most_defaults)
    throw InputError{"it has too many defaults"};
  if (auto config = unless_null<std::string>(all.at("config"))) {
    recording.config.text = {.name = "the config in " + name, .text = std::move(*config)};
  }
  for (const Report& port : all.at("ports")) {
    auto& mtu = recording.mtus[Port{number_in(port.at("port"), {1, max_ports})}];
    if (!port.at("mtu").is_null()) mtu = number_in(port.at("mtu"), {1, UINT32_MAX});
  }
  if (recording.mtus.empty()) throw InputError{"it has no ports"};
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
  Report ports = Report::array();
  for (const auto& [port, mtu] : mtus)
    ports.push_back({{"port", port.value()}, {"mtu", or_null(mtu)}});
  const Report all{{"version", recording_version},
                   {"start_ns", std::to_string(start.time_since_epoch().count())},
                   {"program", or_null(config.program)},
                   {"set", config.overrides},
                   {"defaults", config.defaults},
                   {"config", config.text ? Report(config.text->text) : Report()},
                   {"ports", ports}};
  // In ASCII, so that it can be cut anywhere.
  const std::string text = all.dump(-1, ' ', true, Report::error_handler_t::replace);
  const std::size_t piece = PcapngWriter::longest_comment - mark.size();
  std::vector<std::string> comments;
  for (std::size_t offset = 0; offset < text.size(); offset += piece) {
    comments.push_back(std::string{mark} + text.substr(offset, piece));
  }
  return comments;
}

void FrameNotes::add(Stall stall) {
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
  for (const Stall& stall : stalls)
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
    const Stall stall{Time{Duration{due}}, Time{Duration{resumed}}};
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
