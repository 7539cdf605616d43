#include "triode/tools/switch/recording.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "triode/pcap_io/files/pcapng_writer.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {
namespace {

constexpr std::string_view mark = "Triode recording: ";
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
  for (const std::string& comment : capture.comments()) {
    if (comment.starts_with(mark)) text += comment.substr(mark.size());
  }
  if (text.empty()) return std::nullopt;
  const std::string name = capture.stream().name();
  try {
    return decode(text, name);
  } catch (const std::exception& error) {
    throw InputError{fmt::format(
        "{}: cannot read the recording in its comments: {}. `editcap --discard-capture-comment` "
        "makes an ordinary capture of it",
        name, error.what())};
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

}  // namespace triode
