#include "triode/tools/switch/recording.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {
namespace {

constexpr std::string_view mark = "Triode recording: ";
constexpr std::string_view stall_mark = "Triode stalled, in ns from and until:";
constexpr int recording_version = 1;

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
  if (all.at("version") != recording_version) {
    throw InputError{"it is of a later version; upgrade Triode"};
  }
  const std::size_t start = number_in(all.at("start_ns"), {0, 7'300'000'000'000'000'000});
  Recording recording{.start = Time{Duration{static_cast<Duration::rep>(start)}},
                      .config = {.overrides = all.at("set"),
                                 .program = unless_null<std::string>(all.at("program"))}};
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

void add_to_comment(std::string& comment, Stall stall) {
  if (comment.empty()) comment = stall_mark;
  const std::string more = fmt::format(" {} {}", stall.due.time_since_epoch().count(),
                                       stall.resumed.time_since_epoch().count());
  if (comment.size() + more.size() <= PcapngWriter::longest_comment) comment += more;
}

std::vector<Stall> stalls_in(const CapturedFrame& frame) {
  if (frame.comment.empty()) return {};
  const std::string comment{frame.comment.begin(), frame.comment.end()};
  if (!comment.starts_with(stall_mark)) return {};
  std::istringstream numbers{comment.substr(stall_mark.size())};
  std::vector<Stall> stalls;
  for (Duration::rep due = 0, resumed = 0; numbers >> due >> resumed;) {
    const Stall stall{Time{Duration{due}}, Time{Duration{resumed}}};
    if (due > 0 && due <= resumed && stall.resumed <= frame.time) stalls.push_back(stall);
  }
  return stalls;
}

}  // namespace triode
